"""`morava mammo features`."""

import contextlib
import csv
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from morava.errors import Refused
from morava.spreadsheets import inert
from morava_services.cli.terminal import AsJson, ModelName, Split, finish, progress, wrong_call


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
    columns, refused = ["file", "patient", "x", "y", "is_mass", *detector.feature_names], []
    with out.open("w", newline="", encoding="utf-8") if out else contextlib.nullcontext(sys.stdout) as sheet:
        writer = csv.writer(sheet)
        if not as_json:
            writer.writerow(columns)
        for image in progress(images, "Measuring") if out else images:
            try:
                breast = detector.preprocess(image.read())
            except Refused as refusal:
                refused.append(Result(str(image.file.path), Status.REFUSED, str(refusal)))
                continue
            regions, names = detector.segment(breast), [str(image.file.path), image.patient]
            for region, values in zip(regions, detector.describe(breast, regions).tolist(), strict=True):
                x, y = centre(breast, region).round(2).tolist()
                is_mass = int(any(lies_on(x, y, mass, image.file.spacing_mm) for mass in image.masses))
                numbers = [x, y, is_mass if labelled else None, *values]
                if as_json:
                    print(json.dumps(dict(zip(columns, names + numbers, strict=True))), file=sheet)
                else:
                    writer.writerow([*map(inert, names), *numbers])
    finish(refused)
