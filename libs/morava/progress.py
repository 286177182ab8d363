"""How long work says how far it has come: it loops over what a Progress makes of its steps."""

from collections.abc import Iterable, Sequence
from typing import Protocol


class Progress(Protocol):
    def __call__[T](self, items: Sequence[T], label: str, /) -> Iterable[T]: ...


def quietly[T](items: Sequence[T], label: str, /) -> Iterable[T]:
    return items
