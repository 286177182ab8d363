import asyncio
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from morava_services.cli.local_broker import LocalBroker
from morava_services.runtime.broker import Broker
from morava_services.runtime.processes import die_with_parent
from morava_services.runtime.settings import Settings

MORAVA = str(Path(sys.executable).with_name("morava"))


def wait_for(condition, seconds=90):
    """The condition's first true value. The limit only ends a hung test, and is no speed target."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def morava(*arguments, expect=0, env=None, cwd=None):
    done = subprocess.run(
        [MORAVA, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=900,
    )
    assert done.returncode == expect, done.stderr + done.stdout[-2000:]
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr
    return done


def json_lines(*arguments, **options):
    return [json.loads(line) for line in morava(*arguments, "--json", **options).stdout.splitlines()]


def spawn(command, env=None, **options):
    def prepare():
        die_with_parent()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell's background job would pass on its ignoring of it.

    return subprocess.Popen(list(map(str, command)), env=os.environ | (env or {}), preexec_fn=prepare, **options)


def metrics_text(address):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics") as page:
        return page.read().decode()


def metric(address, name, **labels):
    samples = (sample for family in text_string_to_metric_families(metrics_text(address)) for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


class Nats:
    """A nats-server that can be killed and started again on its port."""

    def __init__(self, folder):
        (folder / "logs").mkdir(parents=True)
        self.store, self._broker, self.port = folder / "broker" / "jetstream", LocalBroker(folder), 0
        self.start()
        self.env = self._broker.environment(self.port)

    def start(self):
        self.process = spawn(self._broker.command(self.port), stderr=subprocess.DEVNULL)
        self.port = wait_for(self._broker.port)
        wait_for(lambda: is_listening(self.port))

    def run(self, act):
        """What the coroutine `act(broker)` returns."""

        async def connected():
            own = {name.removeprefix("MORAVA_").lower(): value for name, value in self.env.items() if value}
            await (broker := Broker("test", Settings(**own))).connect()
            result = await act(broker)
            await broker.client.close()
            return result

        return asyncio.run(connected())

    def snapshot(self, folder):
        """Its store as a crash at this moment would leave it."""
        process = psutil.Process(self.process.pid)
        process.suspend()
        wait_for(lambda: all(psutil.Process(each.id).status() == psutil.STATUS_STOPPED for each in process.threads()))
        shutil.copytree(self.store, folder)
        process.resume()

    def roll_back(self, snapshot):
        self.kill()
        shutil.rmtree(self.store)
        snapshot.rename(self.store)
        self.start()

    def stop(self):
        """Unlike a kill, this lets it write down all that it knows."""
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Served:
    """One service in its own process, once it is ready."""

    def __init__(self, command, env):
        self.process = spawn(command, env, stdout=subprocess.PIPE)
        self.addresses = json.loads(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        self.process.wait()


class Platform:
    """`morava up`, as a context."""

    def __init__(self, data, *options, env=None, program=MORAVA):
        self.data = data
        self.process = spawn([program, "up", "--data", data, "--any-ports", *options], env, stdout=subprocess.DEVNULL)
        wait_for(lambda: (data / "endpoints.json").exists() or self.process.poll() is not None)
        self.gateway = self.endpoints["services"]["gateway"]["grpc"]

    @property
    def endpoints(self):
        return json.loads((self.data / "endpoints.json").read_text())

    def pids(self, name):
        return self.endpoints["nats_pids"] if name == "nats" else self.endpoints["services"][name]["pids"]

    def kill(self, name):
        """SIGKILL a service, or `nats`, and wait until it is back."""
        before = self.pids(name)
        psutil.Process(before[0]).kill()
        wait_for(lambda: self.pids(name) not in (before, []))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(90)
