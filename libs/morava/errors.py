"""The one error that means bad input rather than a fault."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator


class Refused(ValueError):
    """Input that no retry can help. The message names the cause and holds no patient detail."""


_DAMAGE = (
    *(ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
    *(zipfile.BadZipFile, zlib.error),
)


@contextlib.contextmanager
def damage_means(complaint: str) -> Iterator[None]:
    """For taking a stored file apart: whatever goes wrong in here is the file's fault."""
    try:
        yield
    except Refused:
        raise
    except _DAMAGE as error:
        raise Refused(f"{complaint}: {type(error).__name__}: {error!s:.200}") from error


def check_format(what: object, stated: int, known: int) -> None:
    if stated > known:
        raise Refused(f"{what} has format {stated}, and this Morava reads up to {known}; upgrade Morava")
