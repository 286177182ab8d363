"""Every job through every interface, on a usual and a tenfold input, beside its peer. Run it on an idle machine.

Usage: interfaces.py [WORD...], to time only the jobs whose names hold one of the words. Prints Markdown.
"""

import contextlib
import io
import sys
import tempfile
import time
from pathlib import Path

import psutil
from interface_jobs import Jobs

from morava_services.cli.main import app
from rigs.peers import Archive
from rigs.processes import Platform, morava
from rigs.timing import median_of, say, seconds

INTERFACES = ("In process", "CLI", "gRPC", "Web", "DICOM", "Peer")


def in_process(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        assert not app(list(map(str, arguments)), standalone_mode=False)


def ways(job, platform):
    """Each takes a scale, prepares its input, and gives the work to time."""
    server = platform.endpoints["services"][job.service]["grpc"] if job.service else None

    def by(call, *more):
        return lambda scale: (lambda arguments: lambda: call(*arguments, "--json", *more))(job.command(scale))

    remote = by(in_process, "--server", server) if server else None
    return dict(zip(INTERFACES, (by(in_process), by(morava), remote, job.web, job.dicom, job.peer), strict=True))


def timed(way, scale):
    """Short work is repeated, and the median taken."""
    first = seconds(way(scale))
    return sorted([first, *(seconds(way(scale)) for _ in range(2))])[1] if first < 0.5 else first


def peak_mib(pid):
    """Of a service and its children, each at its own peak."""
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    lines = (line for process in processes for line in Path(f"/proc/{process.pid}/status").read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) // 1024


with tempfile.TemporaryDirectory() as scratch:
    folder, archive = Path(scratch), Archive()
    say("morava --help", median_of(5, lambda: seconds(morava, "--help")))
    started = time.perf_counter()
    with Platform(folder / "data", "--send-to", archive.address) as platform:
        say("morava up, until ready", time.perf_counter() - started)
        print("", "Job", *INTERFACES, "", sep=" | ")
        for job in Jobs(folder, platform, archive).all():
            if sys.argv[1:] and not any(word in job.name for word in sys.argv[1:]):
                continue
            cells = []
            for interface, way in ways(job, platform).items():
                if way and interface != "CLI" and job.warm_up:
                    way(1)()
                cells.append(" / ".join(f"{timed(way, scale):.3g}" for scale in job.scales) if way else "")
            print("", job.name, *cells, "", sep=" | ", flush=True)
        peaks = {name: peak_mib(platform.pids(name)[0]) for name in (*platform.endpoints["services"], "nats")}
        print("Peak MiB:", ", ".join(f"{name} {mib}" for name, mib in peaks.items()))
    archive.stop()
