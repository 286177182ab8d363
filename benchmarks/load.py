"""Full-size studies at a steady rate, with the backlog and the memory of all of `morava up` each minute.

python benchmarks/load.py [MINUTES] [IMAGES_AN_HOUR]
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

from rigs.load import large_study, sink
from rigs.peers import push
from rigs.processes import Platform, metric, wait_for

minutes, rate = (float(sys.argv[place]) if len(sys.argv) > place else usual for place, usual in ((1, 15), (2, 10_000)))
studies, interval = round(minutes * rate / 240), 4 * 3600 / rate
receiver, destination = sink()
with tempfile.TemporaryDirectory() as scratch, Platform(Path(scratch) / "data", "--send-to", destination) as platform:
    metrics = platform.endpoints["services"]["gateway"]["metrics"]
    family = psutil.Process(platform.process.pid).children(recursive=True)

    def cpu_seconds():
        return sum(sum(process.cpu_times()[:2]) for process in family)

    started, cpu_before = time.monotonic(), cpu_seconds()
    for number in range(1, studies + 1):
        assert push(platform.endpoints["dicom"], *large_study()) == [0] * 4
        if number % round(60 / interval) == 0:
            memory_mib = sum(process.memory_info().rss for process in family) >> 20
            backlog = metric(metrics, "morava_jobs", status="pending")
            print(
                f"{time.monotonic() - started:4.0f} s: {4 * number} images, {backlog:.0f} waiting, {memory_mib} MiB",
                flush=True,
            )
        time.sleep(max(started + number * interval - time.monotonic(), 0))
    wait_for(lambda: metric(metrics, "morava_delivery_attempts_total", state="delivered") >= 5 * studies, 3600)
    print(
        f"{4 * studies} images reported, at {4 * studies / (time.monotonic() - started) * 3600:.0f} an hour", end=", "
    )
    print(f"for {(cpu_seconds() - cpu_before) / (4 * studies):.3f} CPU seconds an image")
receiver.kill()
