"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # All of fastmath but its assumption of finite numbers, since a diverging iteration must be seen.
    liberties = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath=liberties, error_model="numpy")(function))
