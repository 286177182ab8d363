"""Options and output that the commands share."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava.errors import Refused

if TYPE_CHECKING:
    from morava.mammo.findings import Result


AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME|DIR", help="A shipped model, or a model folder.")
]
LabelledSet = Annotated[
    Path,
    typer.Argument(metavar="SET", exists=True, help="An images.csv, mini-MIAS's Info.txt, or their folder."),
]
Split = Annotated[str | None, typer.Option(help="Use only this value of the `split` column, or `all`.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds every random choice.")]


def group(purpose: str) -> typer.Typer:
    return typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


@contextlib.contextmanager
def wrong_call(option: str | None = None) -> Iterator[None]:
    """A refusal in here is about how the command was called, and so ends with exit code 2."""
    try:
        yield
    except Refused as refusal:
        raise typer.BadParameter(str(refusal), param_hint=option) from None


def plain(text: str) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def warn(text: str) -> None:
    print(plain(text), file=sys.stderr)


def progress[T](items: Sequence[T], label: str, /) -> Iterable[T]:
    if not sys.stderr.isatty():
        warn(f"{label}: {len(items)}")
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, label, console=Console(stderr=True))


def show(summary: Mapping[str, Any], as_json: bool) -> None:
    print(json.dumps(summary) if as_json else "\n".join(_lines(summary, "")))


def finish(results: Iterable[Result]) -> None:
    """Name each image that was not analysed, and exit with 1 if there was one."""
    missed = [result for result in results if result.analysis is None]
    for result in missed:
        warn(f"{result.file}: {result.status}: {result.reason}")
    if missed:
        raise typer.Exit(1)


def _lines(summary: Mapping[str, Any], indent: str) -> Iterator[str]:
    for name, value in summary.items():
        if isinstance(value, Mapping) and any(isinstance(part, Mapping) for part in value.values()):
            yield f"{indent}{name}:"
            yield from _lines(value, indent + "  ")
        else:
            yield f"{indent}{name}: {_text(value)}"


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_text(part)}" for name, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) else plain(str(value))
