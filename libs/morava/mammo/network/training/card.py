"""The model card that training writes beside the networks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from morava import NOTICE
from morava.mammo.froc import USUAL_RATES
from morava.mammo.labelled import LabelledImage
from morava.mammo.network.training.recipe import Recipe
from morava.mammo.network.training.run import Trained
from morava.modelstore import StoredModel

Figures = Mapping[str, Mapping[str, Any]]
"""`report.figures` by the name of the set."""

_RATES = [f"{rate:g}" for rate in USUAL_RATES]
_MALIGNANCY = "The malignancy estimate assumes that the mark is a mass, and follows the held-out share of cancers."
_NO_MALIGNANCY = "It gives no malignancy estimate: the labels had too few benign and malignant masses to fit one."
_PRETRAINED = (
    "Training started from the ImageNet weights `timm/mobilenetv3_large_100.ra_in1k` and"
    " `timm/efficientnet_b0.ra_in1k` (Ross Wightman, Apache-2.0)."
)


def model_card(
    trained: Trained, recipe: Recipe, base: StoredModel | None, tests: Figures, command: str, credit: str
) -> str:
    parts = {"Training the networks": trained.learnt, "Held out: calibration and operating points": trained.held_out}
    return f"""# Model card: {trained.detector.name}

Finds masses in mammograms with two small networks: a scout proposes them, and a judge looks closely
at each. {NOTICE}

## Data

{_table(["Use", "Images", "Patients", "Masses"], ([use, *_counts(images)] for use, images in parts.items()))}

{credit}

{f"It was fine-tuned from {_named(base)}, whose data and licences apply too." if base else _PRETRAINED}
The scout took {recipe.scout_steps:,} steps and the judge {recipe.judge_steps:,}.

`neighbourhood.npz` holds one row of scores for each candidate in the held-out images. They come from
patients' images, and carry no identifier and no pixels.

Rebuild it with:

    {command}

## Operating points

{_points(trained.detector.operating_points, recipe, "held-out")}

Sensitivity on the held-out images, which also served to calibrate it:

{_table(["False marks an image", *_RATES], [["Sensitivity", *map(trained.curve.sensitivity_at, USUAL_RATES)]])}
{_results(tests)}
## Limits

- It misses masses, most of all in dense tissue. An image without marks is not a normal one.
- It sees one image at a time: no other view, other breast or prior. It does not assess calcifications.
- It marks lymph nodes and other round densities that a reader would pass over.
- Scores are calibrated to the held-out images. Where masses are rarer, as in screening, fewer marks
  are masses than their scores say. The same holds for reliability.
- {_MALIGNANCY if trained.detector.heads.malignancy else _NO_MALIGNANCY}
- Check it on your own equipment's images with `morava mammo evaluate`.
"""


def operating_point_card(
    stored: StoredModel,
    base: StoredModel,
    recipe: Recipe,
    images: Sequence[LabelledImage],
    tests: Figures,
    command: str,
    credit: str,
) -> str:
    count, patients, masses = _counts(images)
    return f"""# Model card: {stored.name}

This is {_named(base)} with other operating points. That model's card gives the data,
licences and limits. {NOTICE}

## Operating points

They were set on {count} images of {patients} patients, with {masses} masses. {credit}

{_points(stored.settings["operating_points"], recipe, "those")}

Set them again with:

    {command}
{_results(tests)}"""


def _results(tests: Figures) -> str:
    if not tests:
        return ""
    curves = [[name, f["images"], f["refused"], f["flagged"], *f["sensitivity"].values()] for name, f in tests.items()]
    densities = [
        [name, group, row["masses"], row["sensitivity"], "{:.2f} to {:.2f}".format(*row["interval"])]
        for name, figures in tests.items()
        for group, row in figures["by_density"].items()
    ]
    points = [
        [name, point, *row.values()]
        for name, figures in tests.items()
        for point, row in figures["operating_points"].items()
    ]
    measures = {
        "marks": "Marks",
        "calibration_error": "Calibration error, 10 bins of equal count",
        "reliability_r": "Reliability against the error, r",
        "score_alone_r": "The same for the score alone, at its best",
        "masses_with_pathology": "Detected masses of known pathology",
        "malignancy_auc": "Benign against malignant, AUC",
    }
    return f"""
## Results on images that it never saw

A mark finds a mass when its centre lies in the mass's box or circle. Sensitivity by false marks an image:

{_table(["Set", "Images", "Refused", "Flagged", *_RATES], curves)}

By density, at 0.5 false marks an image within each group. Intervals resample patients.

{_table(["Set", "Density", "Masses", "Sensitivity", "95% interval"], densities)}

At the operating points:

{_table(["Set", "Point", "Sensitivity", "False marks an image", "Normal images unmarked"], points)}

Over the marks down to 1 false mark an image. A mark's error is the gap between its score and the truth,
0 or 1; r is Pearson's, negated so that higher is better.

{_table(["Measure", *tests], ([label, *(f[key] for f in tests.values())] for key, label in measures.items()))}
"""


def _points(thresholds: Mapping[str, float], recipe: Recipe, which: str) -> str:
    rows = [[name, f"{thresholds[name]:g}", f"{rate:g}"] for name, rate in recipe.false_marks.items()]
    return _table(["Operating point", "Least score", f"False marks an image, on {which} images"], rows)


def _named(model: StoredModel) -> str:
    return f"the model `{model.name}` (SHA-256 {model.digest[:12]})"


def _counts(images: Sequence[LabelledImage]) -> list[str]:
    counts = len(images), len({image.patient for image in images}), sum(len(image.masses) for image in images)
    return [f"{count:,}" for count in counts]


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def cell(value: Any) -> str:
        return (
            "none" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value).replace("|", "\\|")
        )

    first, *rest = (f"| {' | '.join(map(cell, row))} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *rest])
