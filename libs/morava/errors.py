"""The one error that means bad input rather than a fault."""

import contextlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, get_args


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


def complaint(error: Mapping[str, Any], model: Any = None, *, place: str | None = None, quote: bool = False) -> str:
    """One of pydantic's errors about `model`, in words. Only `quote` shows the value, which may be a secret."""
    place = ".".join(map(str, error["loc"])) if place is None else place
    if error["type"] == "extra_forbidden" and model is not None:
        fields = model.model_fields
        for name in error["loc"][:-1]:
            fields = _fields_in(fields[name].annotation) if name in fields else fields
        return f"`{place}` is unknown; there are {', '.join(fields)}"
    message = error["msg"].removeprefix("Value error, ")
    if quote and error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        message += f", not {error['input']!r:.60}"
    return f"`{place}`: {message}" if place else message


def _fields_in(annotation: Any) -> dict[str, Any]:
    """Those of a model, or of the one in a list, a table or a union."""
    return getattr(annotation, "model_fields", None) or next(filter(None, map(_fields_in, get_args(annotation))), {})


def check_format(what: object, stated: int, known: int) -> None:
    if stated > known:
        raise Refused(f"{what} has format {stated}, and this Morava reads up to {known}; upgrade Morava")
