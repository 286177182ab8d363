"""`morava mammo tune`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from morava_services.cli.sets import FalseRegions, labelled_images
from morava_services.cli.terminal import AsJson, LabelledSet, Seed, Split, finish, progress, show


def tune(
    path: LabelledSet,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Save the settings, for `train --settings`.")] = None,
    split: Split = None,
    as_thesis: Annotated[
        bool,
        typer.Option("--as-thesis", help="Take the tissue type from the labels, and count any overlap as a hit."),
    ] = False,
    false_regions: FalseRegions = 4.14,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Tune the thesis's threshold, opening and median filter for each tissue type."""
    from morava.mammo.thesis.training import Recipe, find_candidates, fit_segmenter, survey_set
    from morava.mammo.thesis.truth import HitRule
    from morava.modelstore import FORMAT

    recipe = Recipe(HitRule.OVERLAP if as_thesis else HitRule.CENTRE, as_thesis, false_regions, seed=seed)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    surveyed = survey_set(labelled_images(path, split, "train"), recipe, progress)
    segmenter = fit_segmenter(surveyed, recipe)
    if out:
        out.write_text(json.dumps({"format": FORMAT} | segmenter.to_json(), indent=1) + "\n")
    found = find_candidates(surveyed.images, segmenter, recipe, progress)
    show(found.summary() | {"segmentation": segmenter.to_json()["segmentation"]}, as_json)
    finish(surveyed.refused)
