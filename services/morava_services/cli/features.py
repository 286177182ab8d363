"""`morava mammo features`."""

import contextlib
import csv
import json
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from morava.errors import Refused
from morava.spreadsheets import inert
from morava.threads import in_order
from morava_services.cli.terminal import AsJson, ModelName, Split, finish, progress, wrong_call
from morava_services.runtime.processes import usable_cores


def features(
    path: Annotated[Path, typer.Argument(exists=True, help="A labelled set, or any image, folder or images.csv.")],
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The file to write.  [default: standard output]")
    ] = None,
    model: ModelName = "thesis",
    split: Split = None,
    as_json: AsJson = False,
) -> None:
    """Write a CSV row, or a JSON line, of named features for each candidate region."""
    from morava.images.files import image_files
    from morava.mammo.findings import Result, Status
    from morava.mammo.froc import lies_on
    from morava.mammo.labelled import LabelledImage, is_labelled, read_labelled
    from morava.mammo.models import load_model
    from morava.mammo.pipeline import centre

    with wrong_call("--model"):
        detector = load_model(model or "thesis")
    labelled = split is not None or is_labelled(path)
    if labelled:
        images = read_labelled(path, None if split == "all" else split)
    else:
        images = [LabelledImage(file, "") for file in image_files(path)]

    def measure(image: LabelledImage) -> tuple[list[str], list[list[Any]] | Refused]:
        names, rows = [str(image.file.path), image.patient], []
        try:
            breast = detector.preprocess(image.read())
        except Refused as refusal:
            return names, refusal
        regions = detector.segment(breast)
        for region, values in zip(regions, detector.describe(breast, regions).tolist(), strict=True):
            x, y = centre(breast, region).round(2).tolist()
            is_mass = int(any(lies_on(x, y, mass, image.file.spacing_mm) for mass in image.masses))
            rows.append([x, y, is_mass if labelled else None, *values])
        return names, rows

    columns, refused = ["file", "patient", "x", "y", "is_mass", *detector.feature_names], []
    with out.open("w", newline="", encoding="utf-8") if out else contextlib.nullcontext(sys.stdout) as sheet:
        writer = csv.writer(sheet)
        if not as_json:
            writer.writerow(columns)
        tasks = (partial(measure, image) for image in (progress(images, "Measuring") if out else images))
        for names, rows in in_order(tasks, usable_cores()):
            if isinstance(rows, Refused):
                refused.append(Result(names[0], Status.REFUSED, str(rows)))
            elif as_json:
                sheet.writelines(json.dumps(dict(zip(columns, names + row, strict=True))) + "\n" for row in rows)
            else:
                writer.writerows([*map(inert, names), *row] for row in rows)
    finish(refused)
