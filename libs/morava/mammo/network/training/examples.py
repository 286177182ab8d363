"""Labelled images made ready for training, and their split by patient."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from morava.arrays import Array
from morava.mammo.breast import WORKING_MM, Breast
from morava.mammo.labelled import LabelledImage, Mass
from morava.mammo.network.views import Scene

MASS_RANGE_MM = (4.0, 70.0)
"""A box whose longer side lies outside this marks a speck or a whole region: it teaches nothing."""


@dataclass(frozen=True)
class Example:
    """`labels` are in the scene's millimetres."""

    scene: Scene
    labels: LabelledImage


def example(image: LabelledImage, breast: Breast) -> Example:
    to_mm = WORKING_MM * np.linalg.inv(breast.to_input)[:2]

    def moved(mass: Mass) -> Mass:
        width, height = np.abs(to_mm[:, :2] @ [mass.width, mass.height]).tolist()
        x, y = (to_mm @ [*mass.centre, 1]).tolist()
        return replace(mass, left=x - width / 2, top=y - height / 2, width=width, height=height)

    boxes = [moved(mass) for mass in image.masses]
    masses = tuple(mass for mass in boxes if MASS_RANGE_MM[0] <= size_of(mass).max() <= MASS_RANGE_MM[1])
    others = (*map(moved, image.others), *(mass for mass in boxes if mass not in masses))
    file = replace(image.file, spacing_mm=(1.0, 1.0))
    return Example(Scene.of(breast), replace(image, file=file, masses=masses, others=others))


def size_of(mass: Mass) -> Array:
    return np.array([mass.width, mass.height])


def without_lone_pathology(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """Forget the pathology of a set with only one kind, or the set's look would come to mean that kind."""
    if {True, False} <= {mass.malignant for image in images for mass in image.masses}:
        return list(images)
    return [replace(image, masses=tuple(replace(mass, malignant=None) for mass in image.masses)) for image in images]


def is_held_out(image: LabelledImage, share: float) -> bool:
    """By a hash of the patient, so that nobody changes sides when a set grows."""
    patient = image.patient or image.file.path.name
    return int.from_bytes(hashlib.sha256(patient.casefold().encode()).digest()[:4]) < share * 2**32


def fingerprint(examples: Sequence[Example]) -> str:
    """Changes with any image or label, but not with where the files lie."""
    digest = hashlib.sha256()
    for each in examples:
        boxes = [(*mass.centre, mass.width, mass.height) for mass in each.labels.masses + each.labels.others]
        digest.update(each.scene.levels[-1].tobytes() + np.round(boxes, 1).tobytes())
        digest.update(repr([mass.malignant for mass in each.labels.masses]).encode())
    return digest.hexdigest()
