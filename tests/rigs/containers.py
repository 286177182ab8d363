"""Containers without an engine: each has its own address, a read-only root, and only the mounts that it declares.

Their programs are this machine's, not their images'. All of it runs in a private network that reaches nothing else.
"""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from numba.core.caching import UserProvidedCacheLocator

from rigs.places import ROOT
from rigs.processes import spawn, wait_for

BRIDGE = "10.99.0.1"
_INSIDE = "MORAVA_TEST_IN_OWN_NETWORK"
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys", "/etc/alternatives", "/etc/localtime", "/etc/ld.so.cache"]


def tool(name):
    found = shutil.which(name, path=f"{ROOT / '.tools/deploy/bin'}:{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{name} is not installed; `make programs` does that")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-4000:]
    return done


def in_own_network(*programs):
    """Runs the test again, as the root of a user and a network namespace, where it may make interfaces."""

    def decorate(test):
        @functools.wraps(test)
        def isolated(**fixtures):
            if os.environ.get(_INSIDE):
                test(**fixtures)
                return
            for program in ("bwrap", "dnsmasq", "ip", "nsenter", *programs):
                tool(program)
            if subprocess.run([tool("unshare"), "-rn", "true"], capture_output=True).returncode:
                pytest.skip("this system allows no user namespaces")
            name, folder = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0], fixtures["tmp_path"] / "in"
            inner = [
                sys.executable,
                "-m",
                "pytest",
                "--tb=short",
                "--show-capture=no",
                "-m",
                "",
                "--basetemp",
                folder,
                name,
            ]
            env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
            assert "1 passed" in run("unshare", "-rn", *inner, env=env | {_INSIDE: "1"}, cwd=ROOT).stdout

        return isolated

    return decorate


def image():
    """The entry point and the environment of the Dockerfile's last stage."""
    stage = (ROOT / "deploy" / "Dockerfile").read_text().rpartition("\nFROM")[2]
    (entry_point,) = re.findall(r"^ENTRYPOINT (.*)", stage, re.MULTILINE)
    return json.loads(entry_point), dict(re.findall(r"^ENV (\w+)=(.*)", stage, re.MULTILINE))


@dataclass
class Container:
    """`names` are its own in the DNS. `mounts` are (source, target, is writable)."""

    names: list
    command: list
    env: dict
    mounts: list
    address: str = ""
    process: subprocess.Popen | None = field(default=None, repr=False)


class Site:
    def __init__(self, folder):
        self.folder, self.containers, self._holders = folder, {}, {}
        self._ip(f"link set dev lo up\nlink add name site type bridge\naddr add {BRIDGE}/24 dev site")
        self._ip("link set dev site up")
        self._files = {
            "hosts": "127.0.0.1 localhost\n",
            "resolv.conf": f"nameserver {BRIDGE}\n",
            "passwd": "morava:x:10001:10001::/tmp:/bin/sh\n",
        }
        for name, text in (self._files | {"names": ""}).items():
            (folder / name).write_text(text)
        options = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts", "--local=/#/"]
        self._dns = spawn([tool("dnsmasq"), *options, f"--addn-hosts={folder / 'names'}"], stderr=subprocess.DEVNULL)
        self._copy_compiled_loops()

    def add(self, containers):
        """Gives each an address and its names, without starting it."""
        for name, container in containers.items():
            number = len(self.containers) + 2
            container.address, self.containers[name] = f"10.99.0.{number}", container
            holder = self._holders[name] = spawn(
                ["unshare", "-n", "sh", "-c", "echo && exec sleep 3600"], stdout=subprocess.PIPE
            )
            holder.stdout.readline()
            self._ip(f"link add name to{number} type veth peer name eth0 netns {holder.pid}")
            self._ip(f"link set dev to{number} master site up")
            self._ip(f"link set dev lo up\naddr add {container.address}/24 dev eth0\nlink set dev eth0 up", holder)
        lines = (f"{each.address} {' '.join(each.names)}\n" for each in self.containers.values())
        (self.folder / "names").write_text("".join(lines))
        self._dns.send_signal(signal.SIGHUP)

    def start(self, *names):
        for name in names:
            container = self.containers[name]
            with (self.folder / f"{name}.log").open("a") as log:
                container.process = spawn(self._within(name, container.command), stdout=log, stderr=log)

    def kill(self, name):
        self.containers[name].process.kill()
        self.containers[name].process.wait()

    def execute(self, name, *command, **options):
        """As `docker exec` or `kubectl exec` does. Gives what it printed."""
        return run(*self._within(name, command), **options).stdout

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def wait(self, condition, seconds=240):
        """Fails at once, with its log, if a container ends by itself."""

        def checked():
            for name, container in self.containers.items():
                if container.process and container.process.poll() not in (None, 0, -signal.SIGKILL):
                    pytest.fail(f"{name} ended:\n{self.log(name)[-3000:]}")
            return condition()

        return wait_for(checked, seconds)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        started = [container.process for container in self.containers.values() if container.process]
        for process in (*started, *self._holders.values(), self._dns):
            process.kill()
            process.wait()

    def _within(self, name, command):
        container = self.containers[name]
        declared = sorted(container.mounts, key=lambda mount: mount[1])
        # The checkout may lie under /tmp, so that comes first.
        mounts = [mount for mount in declared if mount[1] == "/tmp"]
        mounts += [(path, path, False) for path in (*_SYSTEM, sys.base_prefix, sys.prefix, ROOT) if Path(path).exists()]
        mounts += [(self.folder / file, f"/etc/{file}", False) for file in self._files]
        mounts += [(Path(sys.prefix, part), f"/opt/morava/{part}", False) for part in ("bin", "lib", "pyvenv.cfg")]
        mounts += [(self.folder / "numba", "/opt/morava/numba", False)]
        mounts += [mount for mount in declared if mount[1] != "/tmp"]
        options = ["--unshare-user", "--uid", "10001", "--gid", "10001", "--unshare-pid", "--die-with-parent"]
        options += ["--unshare-uts", "--hostname", name, "--proc", "/proc", "--dev", "/dev", "--dir", "/tmp"]
        for source, target, is_writable in mounts:
            options += ["--bind" if is_writable else "--ro-bind", source, target]
        options += ["--remount-ro", "/", "--chdir", "/tmp", "--clearenv"]
        for variable, value in ({"PATH": "/usr/sbin:/usr/bin:/bin"} | container.env).items():
            options += ["--setenv", variable, value]
        return ["nsenter", "-n", "-t", self._holders[name].pid, "bwrap", *options, *command]

    def _ip(self, commands, holder=None):
        run(*(["nsenter", "-n", "-t", holder.pid] if holder else []), tool("ip"), "-batch", "-", input=commands)

    def _copy_compiled_loops(self):
        """What the image's build would have compiled."""
        (self.folder / "numba").mkdir()
        for file in (ROOT / "libs").rglob("*.nb[ci]"):
            within = UserProvidedCacheLocator.get_suitable_cache_subpath(str(file.parents[1] / "module.py"))
            (self.folder / "numba" / within).mkdir(exist_ok=True)
            shutil.copy(file, self.folder / "numba" / within)


def for_this_broker(config):
    """`sync_interval` came with nats-server 2.10."""
    version = re.findall(r"\d+", run(tool("nats-server"), "--version").stdout)
    assert "sync_interval: always" in config
    return config if (int(version[0]), int(version[1])) >= (2, 10) else config.replace("sync_interval: always", "")
