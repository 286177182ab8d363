"""Start Morava, push eight real mammograms over DICOM, print the findings, save the overlays, and stop.

python examples/demo.py OUTPUT_FOLDER
"""

import json
import queue
import subprocess
import sys
import tempfile
from pathlib import Path

from mammograms import gen_cases
from PIL import Image
from pydicom import Dataset, dcmread, uid
from pynetdicom import AE, build_context, evt

MORAVA = [sys.executable, "-m", "morava_services.cli"]
CREDIT = "Images: CBIS-DDSM (Sawyer-Lee, Gimenez, Hoogi and Rubin; TCIA, 2016; CC BY 3.0), from its test split."


def studies() -> list[Dataset]:
    """The archive files each view as an old study of its own. A PACS would send a patient's four as one new study."""
    views = []
    for number, case in enumerate(gen_cases(), 1):
        study_uid = uid.generate_uid()
        for path in case.values():
            view = dcmread(path)
            view.PatientID = view.PatientName = f"DEMO-{number}"
            view.StudyInstanceUID, view.StudyDate = study_uid, ""
            views.append(view)
    return views


def push(views: list[Dataset], address: str) -> None:
    host, port = address.split(":")
    context = build_context(uid.SecondaryCaptureImageStorage, uid.RLELossless)
    association = AE("DEMO").associate(host, int(port), [context], "MORAVA")
    statuses = [association.send_c_store(view).get("Status") for view in views]
    association.release()
    if any(status != 0 for status in statuses):
        sys.exit(f"Morava did not take every image: {statuses}")


def main(output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    views, results = studies(), queue.Queue[Dataset]()

    def on_store(event: evt.Event) -> int:
        event.dataset.file_meta = event.file_meta
        results.put(event.dataset)
        return 0

    pacs = AE("DEMO")
    for class_uid in (uid.SecondaryCaptureImageStorage, uid.ComprehensiveSRStorage):
        pacs.add_supported_context(class_uid)
    port = pacs.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, on_store)]).server_address[
        1
    ]

    print("Starting the broker and the services...", flush=True)
    with tempfile.TemporaryDirectory() as data:
        command = [*MORAVA, "up", "--json", "--any-ports", "--data", data, "--send-to", f"DEMO@127.0.0.1:{port}"]
        platform = subprocess.Popen(command, stdout=subprocess.PIPE)
        try:
            endpoints = json.loads(platform.stdout.readline() or sys.exit("Morava did not start."))
            print(f"Pushing {len(views)} mammograms to MORAVA@{endpoints['dicom']}...\n", flush=True)
            push(views, endpoints["dicom"])
            # Each study comes back as a picture of each view, and one structured report.
            for _ in range(len(views) + len(views) // 4):
                result = results.get(timeout=300)
                name = f"{result.PatientID}-report"
                if "PixelData" in result:
                    name = f"{result.PatientID}-{result.ImageComments.split(':')[0].replace(' ', '-')}"
                    print(f"{result.PatientID}  " + "\n    ".join(result.ImageComments.splitlines()))
                    Image.fromarray(result.pixel_array).save(output / f"{name}.png")
                result.save_as(output / f"{name}.dcm", enforce_file_format=True)
        finally:
            platform.terminate()
            platform.wait()
            pacs.shutdown()
    print(f"\nOverlays and DICOM results are in {output}.\n{CREDIT}\nResearch software, not a medical device.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
