"""DICOM peers: a sender, a destination that answers as it is told, Orthanc, and the validators."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import httpx
from pynetdicom import AE, AllStoragePresentationContexts, build_context, evt
from pynetdicom.sop_class import Verification

from rigs.processes import free_port, is_listening, spawn, wait_for

ORTHANC_ROUTE = Path(__file__).parents[2] / "deploy" / "orthanc" / "morava.lua"


def dcmtk(program):
    """pynetdicom installs scripts of the same names."""
    return str(Path(shutil.which("dcmdump")).with_name(program))


def push(address, *datasets, title="PACS", called="MORAVA", **options):
    """Each object's status, or None where there was no answer."""
    host, port = address.split(":")
    kinds = {(dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID) for dataset in datasets}
    association = AE(title).associate(host, int(port), [build_context(*kind) for kind in kinds], called, **options)
    statuses = []
    for dataset in datasets:
        try:
            statuses.append(association.send_c_store(dataset).get("Status"))
        except RuntimeError:
            statuses.append(None)
    association.release()
    return statuses


class Archive:
    """`answer(dataset)` gives the status. `offers` are all that came, and `stored` those that were taken."""

    def __init__(self, answer=lambda dataset: 0, host="127.0.0.1", **options):
        self.answer, self._host, self.port, self._options = answer, host, free_port(), options
        self.offers, self.stored = [], []
        self.address = f"ARCHIVE@{host}:{self.port}"
        self.start()

    def start(self):
        self._entity = AE("ARCHIVE")
        self._entity.supported_contexts = [*AllStoragePresentationContexts, build_context(Verification)]
        self._entity.maximum_pdu_size = 0
        handlers = [(evt.EVT_C_STORE, self._store)]
        self._entity.start_server((self._host, self.port), block=False, evt_handlers=handlers, **self._options)

    def stop(self):
        self._entity.shutdown()

    def reports(self):
        return [dataset for dataset in self.stored if dataset.Modality == "SR"]

    def _store(self, event):
        self.offers.append(event.encoded_dataset(include_meta=False))
        status = self.answer(event.dataset)
        if status == 0 or status >> 12 == 0xB:
            self.stored.append(event.dataset)
        return status


class Orthanc:
    """With `morava`, the address of a gateway, it routes as the manual says."""

    def __init__(self, folder, dicom_port=None, morava=None):
        folder.mkdir(parents=True)
        self.dicom_port, http_port = dicom_port or free_port(), free_port()
        self.url = f"http://127.0.0.1:{http_port}"
        settings = {
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
            "DicomPort": self.dicom_port,
            "HttpPort": http_port,
            "Plugins": [str(path) for path in Path("/usr/share/orthanc/plugins").glob("libOrthancDicomWeb.so")],
        }
        if morava:
            settings["DicomModalities"] = {"morava": ["MORAVA", "127.0.0.1", int(morava.split(":")[1])]}
            settings["LuaScripts"] = [str(ORTHANC_ROUTE)]
        (folder / "orthanc.json").write_text(json.dumps(settings))
        command = ["Orthanc", f"--logfile={folder / 'log'}", folder / "orthanc.json"]
        self.process = spawn(command, {"TCP_NODELAY": "1", "PATH": f"{os.environ['PATH']}:/usr/sbin"})
        wait_for(lambda: self.process.poll() is not None or (is_listening(http_port) and is_listening(self.dicom_port)))
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def validation_errors(file, is_report):
    """What dciodvfy, and for a structured report dsrdump, finds wrong."""
    said = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace").stderr
    errors = [line for line in said.splitlines() if "Error" in line or "Abort" in line]
    if is_report:
        dump = subprocess.run(["dsrdump", file], capture_output=True, text=True, errors="replace")
        errors += [line for line in dump.stderr.splitlines() if line.startswith(("E:", "F:")) or dump.returncode]
    return errors


def words(report):
    """All the text in a structured report."""
    return " ".join(str(element.value) for element in report.iterall() if element.keyword == "TextValue")


def certificate(folder, days=365):
    """A self-signed certificate for 127.0.0.1, and its key."""
    cert, key = folder / f"cert{days}.pem", folder / f"key{days}.pem"
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days {days} -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return cert, key
