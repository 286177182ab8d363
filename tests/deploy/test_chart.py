"""The chart on a real API server, and then its pods' own commands, environment and credentials."""

import base64
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import grpc
import httpx
import pytest
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from morava import __version__
from morava_services.cli.catalogue import SERVICES
from morava_services.fleet.subjects import WORKER_SUBJECTS
from rigs.cluster import Cluster
from rigs.containers import BRIDGE, Site, in_own_network, run, tool
from rigs.faults import push_through_faults
from rigs.manifests import compose_config, of_release
from rigs.peers import Archive
from rigs.phantoms import as_bytes, mammogram
from rigs.places import ROOT

CHART = ROOT / "deploy" / "helm" / "morava"
# From KEDA's metrics-api scaler. An API server accepts any key here.
TRIGGER_KEYS = {"url", "valueLocation", "targetValue", "activationTargetValue", "format", "authMode"}


def rendered(*settings):
    options = [part for setting in settings for part in ("--set-json", setting)]
    printed = run(tool("helm"), "template", "site", CHART, "--api-versions", "keda.sh/v1alpha1", *options).stdout
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(printed) if each}


def test_the_chart_and_the_compose_file_follow_the_code():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == __version__
    assert compose_config()["services"]["gateway"]["image"] == f"morava:{__version__}"
    accounts = re.findall(r'"(morava\..*?)"', (CHART / "files" / "accounts.conf").read_text())
    assert accounts == list(WORKER_SUBJECTS) * 3
    pods = [each["spec"]["template"]["spec"] for each in rendered().values() if "template" in each.get("spec", {})]
    assert {pod["containers"][0]["args"][1] for pod in pods if "args" in pod["containers"][0]} == SERVICES.keys()


def test_no_network_rule_admits_everybody_but_for_dns():
    policies = {name: each["spec"] for (kind, name), each in rendered().items() if kind == "NetworkPolicy"}
    assert policies.pop("site-only-dns")["policyTypes"] == ["Ingress", "Egress"]
    rules = [rule for spec in policies.values() for rule in spec.get("ingress", []) + spec.get("egress", [])]
    assert len(rules) == 7 and all(rule.get("from") or rule["to"] for rule in rules)


def test_an_outside_broker_and_secrets_replace_the_charts_own():
    objects = rendered(
        'nats.url="tls://broker.example:4222"',
        'networkPolicy.broker=[{"ipBlock": {"cidr": "192.0.2.1/32"}}]',
        'secrets={"credentials": "mine", "tls": "mine-tls"}',
        "keda.enabled=false",
    )
    assert [name for kind, name in objects if kind in ("StatefulSet", "Secret")] == ["site-site", "site-gateway"]
    workers = objects["Deployment", "site-optimizer-worker"]["spec"]
    env = {
        each["name"]: each.get("value") or each["valueFrom"]
        for each in workers["template"]["spec"]["containers"][0]["env"]
    }
    assert workers["replicas"] == 2 and env["MORAVA_NATS_URL"] == "tls://broker.example:4222"
    assert env["MORAVA_NATS_PASSWORD"]["secretKeyRef"] == {"name": "mine", "key": "nats-worker-password"}


def test_a_cluster_without_keda_is_told_so():
    said = subprocess.run([tool("helm"), "template", CHART], capture_output=True, text=True).stderr
    assert "set keda.enabled=false" in said


@pytest.mark.parametrize("images", [20, pytest.param(200, marks=pytest.mark.soak)])
@in_own_network("helm", "kube-apiserver", "kubectl", "etcd")
def test_the_chart_installs_and_its_pods_lose_no_image_when_a_broker_node_dies(tmp_path, images):
    with Site(tmp_path) as site:
        archive = Archive(host=BRIDGE)
        objects = _installed(tmp_path, archive)
        pods = of_release(tmp_path, objects)
        site.add(pods)
        site.start(*pods)
        for name in pods.keys() - {f"morava-nats-{node}" for node in range(3)}:
            site.wait(lambda name=name: _is_serving(pods[name].address, ""))
            assert _is_serving(pods[name].address, "alive")

        def morava(*arguments):
            printed = site.execute("morava-gateway-0", "morava", *arguments, "--json")
            return [json.loads(line) for line in printed.splitlines()]

        _scale_from_zero(site, objects, morava)

        def harm(turn):
            """One node at a time is down: whichever leads the queue that the images are about to pass."""
            nodes = [f"morava-nats-{node}" for node in range(3)]
            if down := [node for node in nodes if pods[node].process.poll() is not None]:
                site.start(*down)
                site.wait(lambda: _monitor(pods[down[0]], "healthz").get("status") == "ok")
                site.kill(stage := f"morava-{('segmentation', 'gateway')[turn // 2 % 2]}-0")
                site.start(stage)
            else:
                site.kill(site.wait(lambda: _leader(pods[nodes[0]], "MORAVA_QUEUE_SEGMENTATION")))

        gateway = f"{pods['morava-gateway-0'].address}:11112"
        push_through_faults(gateway, images, harm, lambda: morava("studies", "list", "--limit", 1000), archive)

        # And with a node that stays down.
        site.kill(site.wait(lambda: _leader(pods["morava-nats-0"], "MORAVA_QUEUE_PREPROCESSING")))
        (tmp_path / "morava-gateway-0" / "scratch" / "view.dcm").write_bytes(as_bytes(mammogram()))
        assert morava("detect", "view.dcm", "--server", "localhost:7600")[0]["findings"]
        archive.stop()


def _installed(folder, archive):
    values = {
        "gateway": {"site": f'senders = ["PACS"]\nquiet_seconds = 999\n[[destinations]]\nto = "{archive.address}"\n'},
        "networkPolicy": {"pacs": [{"ipBlock": {"cidr": f"{BRIDGE}/32"}}]},
        "console": {"hosts": ["morava.example"], "ingress": {"enabled": True, "tlsSecret": "console"}},
        "monitoring": {"enabled": True},
    }
    (folder / "values.json").write_text(json.dumps(values))

    def secrets(objects):
        return [
            each["data"] for each in objects if each["kind"] == "Secret" and "sh.helm" not in each["metadata"]["name"]
        ]

    with Cluster(folder / "cluster") as cluster:
        cluster.define_custom_kinds()
        cluster.helm("install", "morava", CHART, "--values", folder / "values.json")
        first = cluster.objects()
        cluster.helm("upgrade", "morava", CHART, "--reuse-values", "--set", "env.MORAVA_ACK_SECONDS=3")
        objects = cluster.objects()
    assert secrets(objects) == secrets(first) and len(secrets(first)) == 3
    return [each for each in objects if "sh.helm" not in each["metadata"]["name"]]


def _scale_from_zero(site, objects, morava):
    """Do as KEDA does: read each trigger's number, and start a worker once its queue has work."""
    addresses = {name: pod.address for pod in site.containers.values() for name in pod.names}
    credentials = next(each["data"] for each in objects if each["metadata"]["name"] == "morava-credentials")
    headers = {"Authorization": f"Bearer {base64.b64decode(credentials['metrics-token']).decode()}"}
    scaled = {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == "ScaledObject"}

    def backlog(name):
        trigger = scaled[name]["triggers"][0]["metadata"]
        assert trigger.keys() <= TRIGGER_KEYS
        url = trigger["url"].replace(host := urlsplit(trigger["url"]).hostname, addresses[host])
        assert httpx.get(url, trust_env=False).status_code == 401
        return httpx.get(url, headers=headers, trust_env=False).json().get(trigger["valueLocation"])

    site.wait(lambda: [backlog(name) for name in scaled] == [0] * 8)
    with ThreadPoolExecutor() as pool:
        run_ = pool.submit(
            morava, "optimize", "sphere", "--evaluations", 200, "--server", "morava-optimizer.clinic.svc:7600"
        )
        site.wait(lambda: run_.done() or backlog("morava-optimizer-worker"))
        scaled["morava-optimizer-worker"]["minReplicaCount"] = 1
        worker = "morava-optimizer-worker-0"
        site.add({worker: of_release(site.folder / "scaled", objects)[worker]})
        site.start(worker)
        assert run_.result()[0]["evaluations"] == 200
    site.wait(lambda: backlog("morava-optimizer-worker") == 0)


def _is_serving(address, name):
    with grpc.insecure_channel(f"{address}:7800", [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name), timeout=5)
        except grpc.RpcError:
            return False
    return answer.status == health_pb2.HealthCheckResponse.SERVING


def _monitor(node, page):
    try:
        return httpx.get(f"http://{node.address}:8222/{page}", trust_env=False, timeout=10).json()
    except httpx.TransportError:
        return {}


def _leader(node, stream):
    accounts = _monitor(node, "jsz?streams=true").get("account_details", [])
    details = (each for account in accounts for each in account.get("stream_detail", []) if each["name"] == stream)
    return next((each["cluster"].get("leader") for each in details), None)
