"""The compose file's own commands, environment and credentials, and the dashboards against its Prometheus."""

import json
import re

import httpx
import pytest

from morava_services.cli.catalogue import SERVICES
from rigs.containers import Site, in_own_network
from rigs.manifests import compose_config, of_compose
from rigs.phantoms import as_bytes, study
from rigs.places import ROOT

FILES = ROOT / "deploy" / "helm" / "morava" / "files"
DASHBOARDS = [json.loads(file.read_text()) for file in sorted((FILES / "dashboards").glob("*.json"))]


def test_compose_has_every_service_locked_down_and_on_loopback():
    services = compose_config()["services"]
    assert services.keys() == {*SERVICES, "credentials", "nats", "orthanc", "prometheus", "grafana"}
    assert all(service["read_only"] and service["cap_drop"] == ["ALL"] for service in services.values())
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & services["optimizer-worker"].keys()
    binds = [v["source"] for service in services.values() for v in service["volumes"] if v["type"] == "bind"]
    assert [source for source in binds if not (ROOT / source).exists()] == []


@in_own_network("docker-compose", "prometheus", "Orthanc")
def test_a_study_goes_through_and_every_panel_has_data(tmp_path):
    containers = of_compose(tmp_path, {"optimizer-worker": 2, "grafana": 0})
    with Site(tmp_path) as site:
        site.add(containers)
        site.execute("credentials", *containers["credentials"].command)
        site.start(*containers.keys() - {"credentials"})
        prometheus = httpx.Client(base_url=f"http://{containers['prometheus'].address}:9090", trust_env=False)

        def query(expression):
            try:
                answer = prometheus.get("/api/v1/query", params={"query": expression.replace("$__rate_interval", "5m")})
            except httpx.TransportError:
                return []
            assert answer.status_code in (200, 503), answer.text
            return [] if answer.is_error else [r for r in answer.json()["data"]["result"] if r["value"][1] != "NaN"]

        site.wait(lambda: len(query("morava_broker_connected == 1")) == len(SERVICES) + 1)
        for round_ in range(2):  # A rate needs a series to grow after Prometheus has first seen it.
            _send_a_study(site, tmp_path, round_)
            _use_the_other_services(site, round_)
            site.wait(lambda: query('morava_calls_total{method="DescribeTable"}'))
        _sign_in(site)

        expressions = [t["expr"] for dashboard in DASHBOARDS for panel in dashboard["panels"] for t in panel["targets"]]
        try:
            site.wait(lambda: all(map(query, expressions)), 40)
        except AssertionError:
            pytest.fail(f"no data for {[expression for expression in expressions if not query(expression)]}")
        # These two have series only while a result waits; tests/gateway covers them.
        named = set(re.findall(r"morava_\w+", " ".join([*expressions, (FILES / "alerts.yml").read_text()])))
        assert {name for name in named if not query(f"last_over_time({name}[1h])")} <= {
            "morava_oldest_undelivered_seconds",
            "morava_undelivered_objects",
        }
        assert query("ALERTS") == [] or {a["metric"]["alertstate"] for a in query("ALERTS")} == {"pending"}


def _send_a_study(site, folder, number):
    password = (folder / "orthanc-credentials" / "orthanc-password").read_text()
    url = f"http://{site.containers['orthanc'].address}:8042"
    assert httpx.get(f"{url}/instances", trust_env=False).status_code == 401
    with httpx.Client(base_url=url, auth=("admin", password), trust_env=False, timeout=60) as orthanc:
        for view in study(number):
            orthanc.post("/instances", content=as_bytes(view)).raise_for_status()
        site.wait(lambda: len(orthanc.get("/instances").json()) == 9 * (number + 1))


def _use_the_other_services(site, seed):
    def morava(*arguments):
        return json.loads(site.execute("gateway", "morava", *arguments, "--json"))

    options = ("--evaluations", 400, "--seed", seed, "--server", "optimizer:7600")
    assert morava("optimize", "sphere", *options)["evaluations"] == 400
    assert morava("flow", "solve", "pipe", "--server", "simulation:7600")["wss_mean_pa"] == pytest.approx(0.222, 0.01)
    table = ROOT / "libs" / "morava" / "plaque" / "shipped" / "rabbits.csv"
    assert morava("table", "describe", table, "--server", "tables:7600")["rows"] == 13


def _sign_in(site):
    link = json.loads(site.execute("gateway", "morava", "accounts", "link", "--json"))["link"]
    url, headers = f"http://{site.containers['console'].address}:7688", {"Host": "localhost:7688"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as console:
        assert console.post("/api/worklist", json={}).status_code == 401
        console.post("/api/session", json={"link": link.rpartition("/")[2]}).raise_for_status()
        assert len(console.post("/api/worklist", json={}).json()["studies"]) == 2
