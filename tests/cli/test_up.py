import json
import os
import signal
import ssl
import subprocess
from dataclasses import replace

import grpc
import httpx
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from morava.mammo.models import find_model
from rigs.peers import certificate
from rigs.processes import MORAVA, Platform, is_gone, json_lines, metric, morava, spawn, wait_for


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("up") / "data with ü") as platform:
        yield platform


def test_every_service_is_its_own_healthy_process_on_loopback(platform):
    services = platform.endpoints["services"]
    assert {"gateway", "preprocessing", "segmentation", "features", "classifier", "reliability"} <= set(services)
    assert len({service["pids"][0] for service in services.values()}) == len(services)
    for service in services.values():
        health = health_pb2_grpc.HealthStub(grpc.insecure_channel(service["grpc"], [("grpc.enable_http_proxy", 0)]))
        assert (
            health.Check(health_pb2.HealthCheckRequest(), timeout=30).status == health_pb2.HealthCheckResponse.SERVING
        )
        assert metric(service["metrics"], "morava_broker_connected") == 1
    sockets = [s for child in psutil.Process(platform.process.pid).children() for s in child.net_connections()]
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert platform.data.stat().st_mode & 0o777 == 0o700
    assert "already using" in morava("up", "--data", platform.data, "--any-ports", expect=1).stderr


def test_the_server_gives_the_same_findings_on_all_of_mias(platform, mias):
    call = ("detect", mias, "--model", "thesis", "--min-score", 0)
    local = json_lines(*call)
    assert len(local) == 322 and sum(len(line["findings"]) for line in local) > 322
    assert json_lines(*call, "--server", platform.gateway) == local


def test_the_default_model_and_every_refusal_are_the_same_too(platform, data, mias, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "cut").write_bytes((data / "dicom" / "ge_essential_jpll_voilut_4.dcm").read_bytes()[:99_999])
    call = ("detect", data / "dicom", tmp_path, *sorted(mias.glob("mdb01?.png")), "--operating-point", "sensitive")
    assert json_lines(*call, "--server", platform.gateway, expect=1) == json_lines(*call, expect=1)


def test_a_model_folder_is_uploaded(platform, mias, tmp_path):
    replace(find_model("thesis"), name="mine").save(tmp_path, "")
    call = ("detect", mias / "mdb028.png", "--model", tmp_path)
    (line,) = json_lines(*call, "--server", platform.gateway)
    assert line["model"] == "mine" and [line] == json_lines(*call)


def test_a_service_that_dies_comes_back_on_its_ports(platform, mias):
    before = platform.endpoints["services"]["features"]
    platform.kill("features")
    after = platform.endpoints["services"]["features"]
    assert after["grpc"] == before["grpc"] and after["pids"] != before["pids"]
    assert (
        json_lines("detect", mias / "mdb100.png", "--spacing-mm", 0.21, "--server", platform.gateway)[0]["status"]
        == "ok"
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(tmp_path, stop):
    with Platform(tmp_path) as platform:
        family = psutil.Process(platform.process.pid).children(recursive=True)
        platform.process.send_signal(stop)
        assert platform.process.wait(90) == (0 if stop == signal.SIGINT else -stop)
    assert len(family) >= 12
    wait_for(lambda: all(map(is_gone, family)), 30)
    assert stop == signal.SIGKILL or not (tmp_path / "endpoints.json").exists()


def test_the_link_stays_out_of_the_json_and_the_data_folder_and_works_with_a_token_and_tls(tmp_path):
    (cert, key), data = certificate(tmp_path), tmp_path / "data"
    env = {
        "MORAVA_TOKEN": "secret",
        "MORAVA_TLS_CERT": str(cert),
        "MORAVA_TLS_KEY": str(key),
        "MORAVA_TLS_CA": str(cert),
    }
    command = [MORAVA, "up", "--data", data, "--any-ports", "--workers", 0, "--json"]
    with spawn(command, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as up:
        try:
            address = json.loads(up.stdout.readline())["http"]
            url, token = up.stderr.readline().split()[-1].split("/#/enter/")
            assert url == f"https://{address}"
            with httpx.Client(
                base_url=url, verify=ssl.create_default_context(cafile=cert), trust_env=False, timeout=120
            ) as api:
                assert "Secure" in api.post("/api/session", json={"link": token}).headers["set-cookie"]
                assert api.get("/api/runs").json() == {"runs": []}
                assert api.post("/api/files", content=b"a,b").is_success
        finally:
            up.terminate()
        assert up.stdout.read() == ""
    assert [file for file in data.rglob("*") if file.is_file() and token.encode() in file.read_bytes()] == []


def test_under_systemd_the_journal_gets_the_command_and_not_the_link(tmp_path):
    with (tmp_path / "journal").open("w") as journal:
        status = os.fstat(journal.fileno())
        command = [MORAVA, "up", "--data", tmp_path / "data", "--any-ports", "--workers", 0]
        with spawn(command, {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}"}, stdout=journal) as up:
            try:
                wait_for(lambda: "morava accounts link" in (tmp_path / "journal").read_text())
            finally:
                up.terminate()
    assert "enter" not in (tmp_path / "journal").read_text().replace(str(tmp_path), "")


def test_a_missing_broker_comes_with_the_way_to_install_it(tmp_path):
    said = morava("up", "--data", tmp_path, env={"MORAVA_NATS_SERVER": "absent-nats-server"}, expect=1)
    assert "apt-get install nats-server" in said.stderr
