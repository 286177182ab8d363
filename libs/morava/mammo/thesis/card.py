"""The model card that training writes beside a recipe."""

from morava import NOTICE
from morava.mammo.thesis.training import OPERATING_POINTS, Fitted, Recipe


def model_card(fitted: Fitted, recipe: Recipe, command: str, credit: str) -> str:
    detector, candidates = fitted.detector, fitted.candidates
    patients, regions = len(set(candidates.patients)), len(candidates.labels)
    settings = "\n".join(
        f"| {tissue} | {' | '.join(f'{value:g}' for value in vars(numbers).values())} |"
        for tissue, numbers in detector.segmenter.settings.items()
    )
    aucs = "\n".join(f"| {name} | {value:.3f} |" for name, value in fitted.aucs.items())
    points = "\n".join(
        f"| {name} | {detector.operating_points[name]:g} | {rate:g} |" for name, rate in OPERATING_POINTS.items()
    )
    return f"""# Model card: {detector.name}

Finds masses in mammograms by the recipe of Radovic (2015): a threshold, an opening, texture features
and a classifier. {NOTICE}

## Data

{candidates.images:,} images of {patients:,} patients, with {candidates.masses:,} masses. {credit}

`neighbours.npz` holds one row of {len(detector.scorer.columns)} features for each of the {regions:,} training
regions, and `classifier.npz` may hold such rows too. They come from patients' images, and carry no
identifier and no pixels.

Rebuild it with:

    {command}

## Segmentation

On the images that it was tuned on, it finds {candidates.found:,} of the masses by the `{recipe.rule}` rule, at
{candidates.summary()["false_regions"]:.2f} false regions an image. No classifier can recover the others.

| Tissue | a | b | c | d | Disc radius | Median |
|---|---|---|---|---|---|---|
{settings}

## Classifier

The model uses `{fitted.classifier}`. AUC over the regions, in {recipe.folds} folds split by patient, with selection
and SMOTE inside each:

| Classifier | AUC |
|---|---|
{aucs}

Its features: {", ".join(detector.feature_names[column] for column in detector.scorer.columns)}.

| Operating point | Least score | False marks an image, in those folds |
|---|---|---|
{points}

## Limits

- It misses many masses, most of all in dense tissue. An image without marks is not a normal one.
- It does not look over the pectoral muscle, assess calcifications, or tell benign from malignant.
- Scores are calibrated to the training set's equipment and its share of masses. Check them on other
  images with `morava mammo evaluate`.
"""
