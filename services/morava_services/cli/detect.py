"""`morava detect`."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from morava import NOTICE
from morava.errors import Refused
from morava.images.files import ImageFile, image_files
from morava.mammo.findings import Analysis, Result, Status, masses_marked
from morava.threads import in_order
from morava_services.cli.terminal import AsJson, ModelName, plain, warn, wrong_call
from morava_services.runtime.processes import usable_cores

_REMOTE_AT_ONCE = 8


def detect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="DICOM, PNG, PGM, TIFF or JPEG files, folders, or an images.csv."),
    ],
    model: ModelName = None,
    operating_point: Annotated[
        Literal["specific", "sensitive"], typer.Option(help="Fewer false marks, or fewer missed masses.")
    ] = "specific",
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="The least score to mark, in place of the operating point."),
    ] = None,
    spacing_mm: Annotated[
        float | None,
        typer.Option(min=0.005, max=5, help="The size of a pixel, in place of what the files state."),
    ] = None,
    overlay: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Write a picture of each image's marks here."),
    ] = None,
    server: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Use this gateway's gRPC port.")] = None,
    timeout: Annotated[float, typer.Option(min=0.001, help="Seconds that the server may take for an image.")] = 600,
    as_json: AsJson = False,
) -> None:
    """Mark the masses in mammograms."""
    if min_score is not None and math.isnan(min_score):
        raise typer.BadParameter("nan is not a score", param_hint="--min-score")
    analyse = _remote(server, model, timeout) if server else _local(model)
    pictures = _Pictures(overlay) if overlay else None

    def work(file: ImageFile, picture: Path | None) -> Result:
        try:
            result = analyse(file)
        except Exception as error:
            from morava_services.runtime.logs import describe

            return Result(str(file.path), Status.FAILED, describe(error))
        if result.analysis is None:
            return result
        marked = result.analysis.at(operating_point).above(min_score)
        if picture:
            _draw(file, marked, picture)
        return replace(result, analysis=marked)

    def tasks() -> Iterator[Callable[[], Result]]:
        for path in paths:
            try:
                files = image_files(path)
            except (Refused, OSError) as refusal:
                yield partial(Result, str(path), Status.REFUSED, str(refusal))
                continue
            for file in files:
                given = replace(file, spacing_mm=(spacing_mm, spacing_mm)) if spacing_mm else file
                yield partial(work, given, pictures.path_for(file) if pictures else None)

    complete = True
    for result in in_order(tasks(), _REMOTE_AT_ONCE if server else usable_cores()):
        complete &= result.status is Status.OK
        print(json.dumps(result.to_json()) if as_json else "\n".join(result_lines(result)), flush=True)
    if not as_json:
        warn(NOTICE)
    if not complete:
        raise typer.Exit(1)


def result_lines(result: Result) -> Iterator[str]:
    if result.analysis is None:
        yield plain(f"{result.file}: {result.status}: {result.reason}")
        return
    estimated = "" if result.analysis.spacing_known else " (pixel spacing estimated)"
    yield f"{plain(result.file)}: {masses_marked(len(result.findings))}{estimated}"
    for number, finding in enumerate(result.findings, 1):
        yield f"  {number}: x {finding.x:.0f}, y {finding.y:.0f}, {finding.caption}"
    for warning in result.analysis.warnings:
        yield f"  warning: {plain(warning)}"


def _local(model: str | None) -> Callable[[ImageFile], Result]:
    from morava.mammo.models import DEFAULT_MODEL, load_model
    from morava.mammo.pipeline import detect_file

    with wrong_call("--model"):
        return partial(detect_file, model=load_model(model or DEFAULT_MODEL), min_score=0)


def _remote(server: str, model: str | None, timeout: float) -> Callable[[ImageFile], Result]:
    from morava.mammo.models import find_model
    from morava_services.gateway.client import GatewayClient

    with wrong_call():
        client, stored = GatewayClient(server), find_model(model) if model else None
    return partial(client.detect, model_digest=client.use_model(stored), seconds=timeout)


class _Pictures:
    """Names overlays after their images, without letting two of a batch share a name."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._seen: Counter[str] = Counter()

    def path_for(self, file: ImageFile) -> Path:
        name = file.path.name[:200]
        self._seen[name.casefold()] += 1
        count = self._seen[name.casefold()]
        return self._folder / f"{name}.overlay{count if count > 1 else ''}.png"


def _draw(file: ImageFile, analysis: Analysis, path: Path) -> None:
    from morava.images.reading import read_mammogram
    from morava.reports.overlay import overlay, png

    path.write_bytes(png(overlay(read_mammogram(file.path, file.spacing_mm), analysis)))
