"""Objectives for the fleet's tests and benchmarks."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path


def trivial(x):
    return float(x @ x)


def sleeping(x, data):
    time.sleep(data["seconds"])
    return trivial(x)


def busy(x, data):
    until = time.process_time() + data["seconds"]
    while time.process_time() < until:
        pass
    return trivial(x)


def probe(x, seed, data, attachment):
    """Does what `data` asks, for evaluations named by their seed.

    `calls` is a file that gets a line for each call: the seed, the worker's pid, and its own.
    A `held` evaluation waits until the file `gate` exists.
    """
    if "calls" in data:
        with Path(data["calls"]).open("a") as calls:
            calls.write(f"{seed} {os.getppid()} {os.getpid()}\n")
    print(f"evaluating with seed {seed}")
    if os.environ.get("BROKEN"):
        raise OSError("no licence on this machine")
    while seed in data.get("held", ()) and not Path(data["gate"]).exists():
        time.sleep(0.02)
    time.sleep(data.get("seconds", 0))
    match data.get("faults", {}).get(str(seed), data.get("always")):
        case "raise":
            raise ValueError(f"bad mesh for seed {seed}")
        case "nan":
            return float("nan")
        case "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
            with Path(data["helpers"]).open("a") as helpers:
                helpers.write(f"{helper.pid}\n")
            helper.wait()
    return trivial(x) + seed % 7 / 1000 + len(attachment)
