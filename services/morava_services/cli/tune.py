"""`morava mammo tune`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from morava.errors import Refused
from morava_services.cli.following import MaybeOptimizer, connect, follow
from morava_services.cli.sets import FalseRegions, labelled_images
from morava_services.cli.terminal import AsJson, LabelledSet, Seed, Split, finish, progress, show

if TYPE_CHECKING:
    from morava.mammo.thesis.tuning import Spread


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
    server: MaybeOptimizer = None,
    as_json: AsJson = False,
) -> None:
    """Tune the thesis's threshold, opening and median filter for each tissue type."""
    from morava.mammo.thesis.training import Recipe, find_candidates, fit_segmenter, survey_set
    from morava.mammo.thesis.truth import HitRule
    from morava.modelstore import FORMAT

    recipe = Recipe(HitRule.OVERLAP if as_thesis else HitRule.CENTRE, as_thesis, false_regions, seed=seed)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
    spread = _on_the_fleet(server) if server else None
    surveyed = survey_set(labelled_images(path, split, "train"), recipe, progress)
    segmenter = fit_segmenter(surveyed, recipe, spread)
    if out:
        out.write_text(json.dumps({"format": FORMAT} | segmenter.to_json(), indent=1) + "\n")
    found = find_candidates(surveyed.images, segmenter, recipe, progress)
    show(found.summary() | {"segmentation": segmenter.to_json()["segmentation"]}, as_json)
    finish(surveyed.refused)


def _on_the_fleet(server: str) -> Spread:
    """Each list of tasks is a run of the objective `segmentation`. The surveys that it needs hold no pixels."""
    from morava.optimize.problem import Problem

    client = connect(server)
    client.workers()  # A wrong address shows now, rather than after the survey.

    def spread(surveys: bytes, tasks: Sequence[dict[str, Any]]) -> list[Any]:
        problem = Problem(
            objective="segmentation",
            variables={"task": {"low": 0, "high": len(tasks) - 1, "integer": True}},
            data={"tasks": list(tasks)},
            algorithm="grid",
            evaluations=len(tasks),
            maximise=True,
        )
        run = client.start(problem, attachment=client.upload(surveys))
        try:
            run = follow(client, run.id)
            if run.failed or run.evaluations < len(tasks):
                raise Refused(f"tuning did not finish on the fleet: {run.first_error or run.reason}")
            details = client.results(run.id).history.details
        finally:
            client.delete(client.cancel(run.id).id)
        return [json.loads(details[number])["finds"] for number in range(len(tasks))]

    return spread
