"""A real Kubernetes API server, with no nodes."""

import json
import secrets
import subprocess
import time

from rigs.containers import BRIDGE, run, tool
from rigs.peers import certificate
from rigs.processes import spawn, wait_for

# Stand-ins for the operators' own definitions, which only their installers bring.
CUSTOM = {
    "keda.sh/v1alpha1": ("ScaledObject", "TriggerAuthentication"),
    "monitoring.coreos.com/v1": ("PodMonitor", "PrometheusRule"),
}


class Cluster:
    """For a private network, where the usual ports are free. Its namespace `clinic` admits only restricted pods."""

    def __init__(self, folder):
        folder.mkdir()
        (cert, key), token, self._config = certificate(folder), secrets.token_hex(), folder / "kubeconfig"
        (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
        server = {
            "etcd-servers": "http://127.0.0.1:2379",
            "bind-address": "127.0.0.1",
            "advertise-address": BRIDGE,
            "tls-cert-file": cert,
            "tls-private-key-file": key,
            "token-auth-file": folder / "tokens",
            "service-account-issuer": "test",
            "service-account-key-file": cert,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.98.0.0/24",
        }
        commands = (
            [tool("etcd"), "--data-dir", folder / "etcd", "--unsafe-no-fsync"],
            [tool("kube-apiserver"), *(f"--{name}={value}" for name, value in server.items())],
        )
        with (folder / "log").open("w") as log:
            self._processes = [spawn(command, stdout=log, stderr=log) for command in commands]
        config = {
            "clusters": [
                {"name": "a", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": str(cert)}}
            ],
            "users": [{"name": "a", "user": {"token": token}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a", "namespace": "clinic"}}],
            "current-context": "a",
        }
        self._config.touch(0o600)
        self._config.write_text(json.dumps(config))
        self.env = {"KUBECONFIG": str(self._config), "HOME": str(folder)}

        def is_ready():
            assert all(process.poll() is None for process in self._processes), (folder / "log").read_text()[-2000:]
            asked = subprocess.run([tool("kubectl"), "get", "--raw", "/readyz"], env=self.env, capture_output=True)
            return not asked.returncode or time.sleep(0.5)

        wait_for(is_ready, 180)
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "clinic", "labels": labels}})

    def create(self, *objects, options=()):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        run(tool("kubectl"), "create", "--filename", "-", *options, input=listed, env=self.env)

    def define_custom_kinds(self):
        self.create(*(_definition(*api.split("/"), kind) for api, kinds in CUSTOM.items() for kind in kinds))
        run(tool("kubectl"), "wait", "--for", "condition=established", "crd", "--all", env=self.env)

    def helm(self, *arguments):
        assert "Warning" not in run(tool("helm"), *arguments, env=self.env).stderr

    def objects(self):
        kinds = "statefulsets,deployments,services,secrets,configmaps,scaledobjects,networkpolicies,podmonitors"
        return json.loads(run(tool("kubectl"), "get", kinds, "--output", "json", env=self.env).stdout)["items"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()


def _definition(group, version, kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }
