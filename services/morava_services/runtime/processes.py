"""Child processes that use one core and never outlive their parent."""

import ctypes
import os
import signal
import sys

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
"""Environment. Work is spread by processes, and each pool of threads would only get in the others' way."""

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def die_with_parent() -> None:
    """On Linux this holds even if the parent is killed outright."""
    if _prctl is not None:
        _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


def usable_cores() -> int:
    """For work that is spread by default: no more than 8, since each share needs its own memory."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


def ending(exit_code: int) -> str:
    return signal.strsignal(-exit_code) or "a signal" if exit_code < 0 else f"exit code {exit_code}"
