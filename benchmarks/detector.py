"""The default detector's speed, memory and steadiness, and the muscle mask. Its accuracy is in its card.

Name parts to run only those: speed, steadiness, muscle, strangers.
"""

import resource
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pydicom

from morava.errors import Refused
from morava.images.mammogram import Mammogram, resized
from morava.images.reading import decode_mammogram, read_mammogram
from morava.mammo.breast import MUSCLE, isolate_breast
from morava.mammo.labelled import read_labelled
from morava.mammo.models import load_model
from morava.mammo.pipeline import detect
from rigs.phantoms import as_bytes, mammogram
from rigs.places import DATA

SETS = DATA / "mammograms"
DIGITAL = sorted((DATA / "dicom").glob("ge_essential_*"))


def speed(model):
    for path in DIGITAL:
        times = []
        for _ in range(8):
            started = time.process_time()
            detect(image := read_mammogram(path), model)
            times.append(time.process_time() - started)
        print(f"{path.name}, {image.pixels.shape}: {statistics.median(times[1:]):.3f} s of CPU, file to findings")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def mirrored(image):
    return replace(image, pixels=np.ascontiguousarray(image.pixels[:, ::-1]))


def inverted(image):
    dataset = mammogram(~image.pixels, PhotometricInterpretation="MONOCHROME1", ViewPosition=image.view)
    return replace(image, pixels=decode_mammogram(as_bytes(dataset), image.spacing_mm).pixels)


def halved(image):
    pixels = resized(image.pixels, *(side // 2 for side in image.pixels.shape))
    return replace(image, pixels=pixels, known_spacing_mm=tuple(np.divide(image.size_mm, pixels.shape).tolist()))


def marks_mm(image, model, mirror=False):
    places = np.array([(mark.x, mark.y) for mark in detect(image, model).findings]).reshape(-1, 2)
    places *= image.spacing_mm[::-1]
    return np.abs([image.size_mm[1], 0] - places) if mirror else places


def steadiness(model):
    """A mark recurs if the changed image has one, also above the threshold, within 5 mm."""
    labelled = read_labelled(SETS / "mini-mias")[::3] + read_labelled(SETS / "cbis-ddsm", "test")[::4]
    recurs = {mirrored: [], inverted: [], halved: []}
    for image in [*(each.read() for each in labelled), *map(read_mammogram, DIGITAL)]:
        if len(marks := marks_mm(image, model)):
            for change, outcomes in recurs.items():
                again = marks_mm(change(image), model, mirror=change is mirrored)
                outcomes += [bool((np.hypot(*(again - mark).T) <= 5).any()) for mark in marks]
    for change, outcomes in recurs.items():
        print(f"{change.__name__}: {np.mean(outcomes):.3f} of {len(outcomes)} marks recur")


def muscle(_):
    """On the odd-numbered half; the mask was tuned on the other."""
    dice = []
    for path in sorted((SETS / "ddsm-pectoral" / "images").iterdir())[1::2]:
        image = read_mammogram(path)
        truth = cv2.imread(str(next((SETS / "ddsm-pectoral" / "masks").glob(f"{path.stem}*"))), 0) == 255
        breast = isolate_breast(image)
        to_input = breast.to_input[:2].copy()
        to_input[:, 2] += to_input[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from pixel centres.
        found = cv2.warpAffine(breast.parts, to_input, truth.shape[::-1], flags=cv2.INTER_NEAREST) == MUSCLE
        dice.append(2 * (found & truth).sum() / (found.sum() + truth.sum()))
    print(f"pectoral muscle: mean Dice {np.mean(dice):.3f}, median {np.median(dice):.3f}, on {len(dice)} images")


def strangers(model):
    """Pictures that are no mammograms, from scikit-image and pydicom, with no header to give them away."""
    import skimage

    pictures = [cv2.imread(str(path), 0) for path in sorted(Path(skimage.data_dir).glob("*.[pj][np]g"))]
    for name in ("ct", "mr", "overlay"):
        pixels = getattr(pydicom.examples, name).pixel_array
        pictures.append(cv2.normalize(pixels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
    outcomes = []
    for pixels in pictures:
        try:
            outcomes.append("flagged" if model.preprocess(Mammogram(pixels)).warnings else "passed")
        except Refused:
            outcomes.append("refused")
    print("other pictures:", ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("refused", "flagged", "passed")))


cv2.setNumThreads(1)
for part in (speed, steadiness, muscle, strangers):
    if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
        part(load_model())
