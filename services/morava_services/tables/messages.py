"""The parts of a request as the library's values."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from google.protobuf.message import Message

from morava_api.v1.tables_pb2 import TableRecipe

if TYPE_CHECKING:
    from morava.learn.recipe import Recipe

_NAME_CLASSES = ("base", "order")


def given(message: Message) -> dict[str, Any]:
    """The fields that are set, so that the library's own defaults hold for the rest."""
    return {field.name: _plain(value) for field, value in message.ListFields()}


def recipe_of(message: TableRecipe) -> Recipe:
    from morava.learn.recipe import Recipe

    fields = given(message)
    fields["settings"] = {name: _setting(name, text) for name, text in sorted(message.settings.items())}
    return Recipe(**fields)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))
    return tuple(value) if isinstance(value, Sequence) and not isinstance(value, str) else value


def _setting(name: str, text: str) -> Any:
    """A number, true, false or a word; with commas, a list of them."""
    parts = [part.strip() if name in _NAME_CLASSES else _word_or_number(part.strip()) for part in text.split(",")]
    return parts if len(parts) > 1 else parts[0]


def _word_or_number(text: str) -> Any:
    try:
        return json.loads(text.lower()) if text.isdecimal() or text.lower() in ("true", "false") else float(text)
    except ValueError:
        return text
