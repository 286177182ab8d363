"""Refusing a name that is not among those on offer."""

from collections.abc import Collection

from morava.errors import Refused


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise Refused(f"there is no {what} {value!r}; choose from {', '.join(map(str, choices))}")
