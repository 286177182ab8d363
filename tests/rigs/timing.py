"""Wall-clock measurement for benchmarks."""

import statistics
import time


def seconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def median_of(count, measure):
    """After one run that warms up."""
    return statistics.median([measure() for _ in range(count + 1)][1:])


def say(what, value):
    print(f"{what}: {value:.3f} s", flush=True)
