"""The containers that the compose file, and a release of the chart, ask for."""

import base64
import json
import re
from pathlib import Path

from rigs.containers import Container, for_this_broker, image, run, tool
from rigs.places import ROOT


def compose_config():
    printed = run(tool("docker-compose"), "config", "--format", "json", cwd=ROOT)
    assert printed.stderr == ""
    return json.loads(printed.stdout.replace("$$", "$"))


def of_compose(folder, scale):
    """`scale` is as `--scale` gives it. Replicas after the first are named NAME-2 and so on."""
    containers = {}
    for name, service in compose_config()["services"].items():
        entry_point, env = image() if service["image"].startswith("morava:") else ([], {})
        for replica in range(scale.get(name, 1)):
            own = f"{name}-{replica + 1}" if replica else name
            mounts = [(_made(folder / own / "scratch"), target, True) for target in service.get("tmpfs", [])]
            for volume in service["volumes"]:
                source = _made(folder / volume["source"]) if volume["type"] == "volume" else Path(volume["source"])
                if source.name == "nats.conf":
                    (folder / source.name).write_text(for_this_broker(source.read_text()))
                    source = folder / source.name
                mounts.append((source, volume["target"], not volume.get("read_only")))
            command = (service["entrypoint"] or entry_point) + (service["command"] or [])
            containers[own] = Container([name], command, env | service.get("environment", {}), mounts)
    return containers


def of_release(folder, objects):
    """`objects` are as the API server holds them. A workload that KEDA would scale gets its least."""
    kinds = {}
    for each in objects:
        kinds.setdefault(each["kind"], {})[each["metadata"]["name"]] = each
    data = {name: each["data"] for name, each in kinds["ConfigMap"].items()}
    for name, secret in kinds["Secret"].items():
        data[name] = {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
    least = {s["spec"]["scaleTargetRef"]["name"]: s["spec"]["minReplicaCount"] for s in kinds["ScaledObject"].values()}

    containers = {}
    for name, workload in (kinds["StatefulSet"] | kinds["Deployment"]).items():
        spec, namespace = workload["spec"], workload["metadata"]["namespace"]
        labels, pod = spec["template"]["metadata"]["labels"], spec["template"]["spec"]
        (container,) = pod["containers"]
        for replica in range(least.get(name, spec["replicas"])):
            own = f"{name}-{replica}"
            names = [f"{own}.{spec.get('serviceName', name)}.{namespace}.svc"]
            for service, found in kinds["Service"].items():
                names += [f"{service}.{namespace}.svc"] * (found["spec"]["selector"].items() <= labels.items())
            entry_point, env = image() if container["name"] == "morava" else ([], {})
            for variable in container["env"]:
                source = variable.get("valueFrom", {})
                if ref := source.get("secretKeyRef"):
                    env[variable["name"]] = data[ref["name"]][ref["key"]]
                else:
                    env[variable["name"]] = own if source else _expanded(variable["value"], env)
            volumes = {volume["name"]: volume for volume in pod["volumes"]}
            mounts = []
            for mount in container["volumeMounts"]:
                place = _made(folder / own / mount["name"])
                for file, text in _files(volumes.get(mount["name"], {}), data).items():
                    (place / file).write_text(for_this_broker(text) if file == "nats.conf" else text)
                mounts.append((place, mount["mountPath"], not mount.get("readOnly")))
            command = [_expanded(part, env) for part in container.get("command", []) + container.get("args", [])]
            containers[own] = Container(names, ([] if "command" in container else entry_point) + command, env, mounts)
    return containers


def _files(volume, data):
    if source := volume.get("configMap"):
        return data[source["name"]]
    if source := volume.get("secret"):
        whole = data[source["secretName"]]
        return {item["path"]: whole[item["key"]] for item in source["items"]} if "items" in source else whole
    return {}


def _expanded(text, env):
    return re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder
