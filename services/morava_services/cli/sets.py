"""The labelled set that a `morava mammo` command works on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from morava_services.cli.terminal import warn

if TYPE_CHECKING:
    from morava.mammo.labelled import LabelledImage

Folds = Annotated[int, typer.Option(min=2, max=50, help="Folds, split by patient.")]
Classifier = Annotated[
    str | None,
    typer.Option(help="naive-bayes, logistic, svm, knn, tree, forest or mlp.  [default: the best]"),
]
Surround = Annotated[
    bool,
    typer.Option("--surround", help="Add 32 measures of a region against its surroundings to the thesis's 106."),
]
FalseRegions = Annotated[float, typer.Option(min=0, help="False regions an image that segmentation may give.")]


def labelled_images(path: Path, split: str | None, usual: str) -> list[LabelledImage]:
    """Unless told otherwise, only the `usual` split of a set that has it: training must not see `test`."""
    from morava.mammo.labelled import read_labelled

    images = read_labelled(path, None if split == "all" else split)
    if split is None and (chosen := [image for image in images if image.split == usual]):
        warn(f"Using the {len(chosen)} images of the split `{usual}`; --split chooses another.")
        return chosen
    return images
