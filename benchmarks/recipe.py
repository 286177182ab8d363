"""The thesis's recipe, file to findings on one thread, against the same steps in scikit-image, SciPy and mahotas."""

import statistics
import time

import cv2
import mahotas
import numpy as np
from scipy import ndimage, stats
from skimage import exposure, feature, filters, io, measure, morphology

from morava.images.files import image_files
from morava.mammo.models import load_model
from morava.mammo.pipeline import detect_file
from rigs.places import DATA


def peer(path, settings):
    """It is spared the run lengths, which these libraries lack, the tissue estimate and the classifier."""
    plain = io.imread(path)
    greys = (exposure.equalize_adapthist(plain, clip_limit=0.01) * 255).astype(np.uint8)
    greys = filters.median(greys, np.ones((settings.median,) * 2))
    objects, _ = ndimage.label(plain > 15)
    breast = objects == np.bincount(objects.ravel())[1:].argmax() + 1
    if breast[:, :512].sum() < breast[:, 512:].sum():
        plain, greys, breast = plain[:, ::-1], greys[:, ::-1], breast[:, ::-1]
    wall = breast[200].argmax()
    breast[:, wall:] &= ~np.logical_and.accumulate(plain[:, wall:] > filters.threshold_otsu(plain[breast]), axis=1)
    tissue = greys[breast]
    level = settings.a * tissue.mean() + settings.b * tissue.max() + settings.c * tissue.std() + settings.d
    kept = ndimage.binary_opening((greys > level) & breast, morphology.disk(settings.radius))
    rows = []
    for region in measure.regionprops(measure.label(kept)):
        box = greys[region.slice]
        values = box[region.image].astype(float)
        levels = box // 32
        rows.append(
            (
                (stats.describe(values), np.median(values), stats.mode(values)),
                mahotas.features.haralick(levels).mean(axis=0),
                np.bincount(np.abs(np.diff(levels.astype(int))).ravel()),
                np.bincount(feature.local_binary_pattern(box, 8, 1, "nri_uniform").astype(int).ravel(), minlength=59),
            )
        )
    return rows


def cpu_ms(work, *arguments):
    started = time.process_time()
    result = work(*arguments)
    return 1000 * (time.process_time() - started), result


cv2.setNumThreads(1)
model, timings = load_model("thesis"), []
for file in image_files(DATA / "mammograms" / "mini-mias" / "images.csv")[::5]:
    ours, result = cpu_ms(detect_file, file, model, 0)
    timings.append((ours, cpu_ms(peer, file.path, model.segmenter.settings[result.analysis.tissue])[0]))
ours, theirs = map(statistics.mean, zip(*timings[1:], strict=True))  # The first warms both.
print(
    f"{len(timings) - 1} mini-MIAS films: Morava {ours:.1f} ms, peers {theirs:.0f} ms, {theirs / ours:.1f} times faster"
)
