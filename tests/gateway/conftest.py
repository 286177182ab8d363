import json

import pytest

from morava_services.gateway.client import GatewayClient
from rigs.peers import Archive, push
from rigs.processes import MORAVA, Nats, Served, metric, wait_for

STAGES = ("preprocessing", "segmentation", "features", "classifier", "reliability")


class Stages:
    """A broker and the five stages, each by `morava serve`."""

    def __init__(self, folder):
        self.folder, self.nats, self.running = folder, Nats(folder), {}
        self.env = self.nats.env | {"MORAVA_ACK_SECONDS": "2"}
        for name in STAGES:
            self.start(name)

    def start(self, name, **env):
        log = {"MORAVA_LOG_FILE": str(self.folder / "logs" / f"{name}.log")}
        self.running[name] = Served([MORAVA, "serve", name, "--any-ports"], self.env | log | env)

    def restart(self, name, **env):
        self.running[name].kill()
        self.start(name, **env)


class Gateway:
    def __init__(self, stages, folder):
        self._stages, self.folder, self.data, self.served = stages, folder, folder / "data", None

    def start(self, *destinations, env=None, **site):
        """Or restart, after SIGKILL. A destination is an address, or the table of one."""
        self.stop()
        tables = [to if isinstance(to, dict) else {"to": to} for to in destinations]
        site = {"model": "thesis", "operating_point": "sensitive", "quiet_seconds": 0.5, "destinations": tables} | site
        self.site = self.folder / "site.toml"
        self.site.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in site.items()))
        self.command = [MORAVA, "serve", "gateway", "--any-ports", "--data", self.data, "--site", self.site]
        log = {"MORAVA_LOG_FILE": str(self.folder / "gateway.log")}
        self.served = Served(self.command, self._stages.env | log | (env or {}))
        self.addresses = self.served.addresses
        self.client = GatewayClient(self.addresses["grpc"])
        return self

    def stop(self):
        if self.served:
            self.served.kill()

    def push(self, *datasets, **options):
        statuses = push(self.addresses["dicom"], *datasets, **options)
        assert statuses == [0] * len(datasets)

    def call(self, method, **fields):
        return self.client.ask(method, **fields)

    def studies(self, **fields):
        return list(self.call("ListStudies", limit=1000, **fields).studies)

    def settled(self):
        """The studies, once each is reported and nothing waits to be sent."""

        def quiet():
            studies = self.studies()
            waiting = any(study.open or any(d.state == "pending" for d in study.deliveries) for study in studies)
            return not waiting and [studies]

        return wait_for(quiet)[0]

    def metric(self, name, **labels):
        return metric(self.addresses["metrics"], name, **labels)

    def holds(self, text):
        """The files of the gateway and the broker, logs included, in which the text stands."""
        files = [file for root in (self.folder, self._stages.folder) for file in root.rglob("*") if file.is_file()]
        return [file for file in files if text.encode() in _read(file)]

    def spooled(self, dataset):
        return any(dataset.PixelData in _read(file) for file in (self.data / "gateway" / "files").iterdir())


def _read(file):
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return b""


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(part)}" for key, part in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, default=str)


@pytest.fixture(scope="session")
def stages(tmp_path_factory):
    stages = Stages(tmp_path_factory.mktemp("stages"))
    yield stages
    for process in (*stages.running.values(), stages.nats):
        process.kill()


@pytest.fixture
def gateway(stages, tmp_path):
    (tmp_path / "gateway").mkdir()
    gateway = Gateway(stages, tmp_path / "gateway")
    yield gateway
    gateway.stop()


@pytest.fixture
def archive():
    archive = Archive()
    yield archive
    archive.stop()
