"""Readers' marks as a labelled set that names nobody."""

import csv
import hmac
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from morava import NOTICE
from morava.arrays import Array
from morava.images.files import LISTING
from morava.images.mammogram import Mammogram
from morava.mammo.labelled import TRUTH, Mass
from morava.mammo.silhouette import silhouette

_VIEWS = {"CC", "MLO", "ML", "LM", "LMO", "XCCL", "XCCM", "FB", "SIO", "ISO"}
_PATHOLOGY = {True: "malignant", False: "benign", None: ""}
_COARSE_MM = 0.8
_SKIN_MARGIN_MM = 6.0
_README = f"""A labelled set for `morava mammo train`, from readers' marks. {NOTICE}

It contains patients' mammograms. Patients and files have pseudonyms, all that lies outside the breast is
blanked, and of each header only the side, view and pixel spacing are kept. Text over the breast itself remains.

In {TRUTH}, a `mass` was confirmed or added by a reader. An `other_finding` is a mark of the model that nobody
judged, which training takes neither for a mass nor for normal tissue.
"""


@dataclass(frozen=True)
class ReadView:
    """`patient` and `identity` tell patients and images apart, and are never written. Boxes are in `image`'s pixels."""

    patient: str
    identity: str
    side: str
    image: Mammogram
    masses: Sequence[Mass]
    unjudged: Sequence[Mass]


def training_zip(views: Iterable[ReadView], key: bytes) -> Iterator[bytes]:
    """A zip file, part by part. The same secret `key` gives the same pseudonyms, so that a set can grow."""
    listing: list[Sequence[object]] = [("file", "patient", "side", "view", "row_spacing_mm", "col_spacing_mm")]
    truth: list[Sequence[object]] = [("file", "x", "y", "w", "h", "label", "pathology")]
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:  # type: ignore[call-overload]
        for view in views:
            file, image = f"images/{_pseudonym(key, view.identity)}.png", view.image
            archive.writestr(_member(file), cv2.imencode(".png", _breast_only(image))[1].tobytes())
            position = image.view if image.view in _VIEWS else ""
            spacing_mm = [f"{step:.6f}" for step in image.known_spacing_mm or ()] or ["", ""]
            listing.append((file, _pseudonym(key, view.patient), view.side, position, *spacing_mm))
            for label, masses in (("mass", view.masses), ("other_finding", view.unjudged)):
                for mass in masses:
                    box = (round(value, 2) for value in (mass.left, mass.top, mass.width, mass.height))
                    truth.append((file, *box, label, _PATHOLOGY[mass.malignant]))
            yield pipe.drain()
        for name, rows in ((LISTING, listing), (TRUTH, truth)):
            sheet = io.StringIO()
            csv.writer(sheet).writerows(rows)
            archive.writestr(_member(name), sheet.getvalue())
        archive.writestr(_member("README.txt"), _README)
    yield pipe.drain()


def _pseudonym(key: bytes, name: str) -> str:
    return "p" + hmac.digest(key, name.encode(), "sha256").hex()[:16]


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o100600 << 16
    return member


def _breast_only(image: Mammogram) -> Array:
    """A scanned film's label often names its patient."""
    rows, columns = (max(round(side / _COARSE_MM), 1) for side in image.size_mm)
    mask = silhouette(cv2.resize(image.pixels, (columns, rows), interpolation=cv2.INTER_AREA), _COARSE_MM)
    reach = 2 * round(_SKIN_MARGIN_MM / _COARSE_MM) + 1
    wider = cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach)))
    outside = cv2.resize(wider, image.pixels.shape[::-1]) == 0
    # The background's own grey, since a step at the margin would be taken for the skin.
    return np.where(outside, np.uint8(np.median(image.pixels[outside]) if outside.any() else 0), image.pixels)


class _Pipe:
    """Has no `seek`, so zipfile writes each member once and for all."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._parts.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def drain(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)
