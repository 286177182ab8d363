"""What a large image costs each service in CPU time, and what a delivered study leaves on the gateway's disk."""

import tempfile
import time
from pathlib import Path

import psutil

from rigs.load import large_study
from rigs.peers import Archive, push
from rigs.processes import Platform, wait_for

STUDIES = 20
NAMES = ("gateway", "nats", "preprocessing", "segmentation", "features", "classifier", "reliability")


def cpu_seconds(platform, name):
    process = psutil.Process(platform.pids(name)[0])
    return sum(sum(each.cpu_times()[:2]) for each in (process, *process.children()))


with tempfile.TemporaryDirectory() as scratch:
    data, archive = Path(scratch) / "data", Archive()
    with Platform(data, "--send-to", archive.address) as platform:
        push(platform.endpoints["dicom"], *large_study())
        wait_for(archive.reports)
        before = {name: cpu_seconds(platform, name) for name in NAMES}
        for _ in range(STUDIES):
            push(platform.endpoints["dicom"], *large_study())
        wait_for(lambda: len(archive.stored) == 5 * (STUDIES + 1))
        for name in NAMES:
            print(f"{name}: {1000 * (cpu_seconds(platform, name) - before[name]) / (4 * STUDIES):.0f} ms an image")
        time.sleep(2)
        kept = sum(file.stat().st_size for file in (data / "gateway" / "files").iterdir())
        print(f"Files kept: {kept / (STUDIES + 1) / 1e6:.1f} MB a study")
    archive.stop()
