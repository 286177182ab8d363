"""Labelled image sets: `images.csv` with `truth.csv`, or mini-MIAS as it is distributed."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from morava.errors import Refused
from morava.images.files import LISTING, MIAS_INFO, MIAS_SPACING_MM, ImageFile, listed_images, listed_path
from morava.images.mammogram import Mammogram
from morava.images.reading import read_mammogram
from morava.images.sheets import Row, read_sheet, read_text

TRUTH = "truth.csv"
TISSUES = ("fatty", "glandular", "dense")
_TISSUE_OF = {"f": "fatty", "g": "glandular", "d": "dense"} | {tissue: tissue for tissue in TISSUES}
_DENSITY_OF = {"1": 1, "2": 2, "3": 3, "4": 4, "a": 1, "b": 2, "c": 3, "d": 4, "_": None, "0": None, "": None}
_MIAS_LAST_ROW = 1023


@dataclass(frozen=True)
class Mass:
    """A box in the input's pixels, or the circle within it. `malignant` is None where unknown."""

    left: float
    top: float
    width: float
    height: float
    circle: bool = False
    malignant: bool | None = None

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2


@dataclass(frozen=True)
class LabelledImage:
    """`tissue` is one of TISSUES or empty; `density` is BI-RADS 1 to 4; `others` are findings but no masses."""

    file: ImageFile
    patient: str
    masses: tuple[Mass, ...] = ()
    tissue: str = ""
    density: int | None = None
    split: str = ""
    others: tuple[Mass, ...] = ()

    def read(self) -> Mammogram:
        return read_mammogram(self.file.path, self.file.spacing_mm)


def is_labelled(path: Path) -> bool:
    """Whether `path` names a set with labels, rather than plain images."""
    if path.is_dir():
        return (path / TRUTH).is_file() or (path / MIAS_INFO).is_file()
    return path.suffix.lower() == ".txt" or (path.suffix.lower() == ".csv" and path.with_name(TRUTH).is_file())


def read_labelled(path: Path, split: str | None = None) -> list[LabelledImage]:
    """`path` is an `images.csv`, an `Info.txt`, or a folder with either; the former is preferred."""
    if path.is_dir():
        found = [path / name for name in (LISTING, MIAS_INFO) if (path / name).is_file()]
        if not found:
            raise Refused(f"{path} is no labelled set: it has neither {LISTING} nor {MIAS_INFO}")
        path = found[0]
    images = _read_mias(path) if path.suffix.lower() == ".txt" else _read_listing(path)
    chosen = [image for image in images if split is None or image.split == split.lower()]
    if not chosen:
        splits = ", ".join(sorted({image.split for image in images} - {""})) or "none"
        raise Refused(f"{path} lists no images" + (f" in the split {split!r}; its splits: {splits}" if split else ""))
    return chosen


def _read_listing(listing: Path) -> list[LabelledImage]:
    listed = listed_images(listing)
    rows: dict[Path, Row] = {}
    for file, row in listed:
        if rows.setdefault(file.path, row) is not row:
            raise row.refusal(f"the file is also on line {rows[file.path].line}")
    masses: dict[Path, list[Mass]] = defaultdict(list)
    others: dict[Path, list[Mass]] = defaultdict(list)
    for row in read_sheet(listing.with_name(TRUTH), ["file", "x", "y", "w", "h"]):
        if listed_path(row) not in rows:
            raise row.refusal(f"{row.text('file')} is not listed in {listing.name}")
        left, top, width, height = map(row.number, "xywh")
        if min(width, height) <= 0:
            raise row.refusal(f"the box is {width:g} x {height:g}, and needs a positive size")
        pathology = row.text("pathology").lower()
        malignant = True if pathology.startswith("malig") else False if pathology.startswith("benign") else None
        group = others if row.text("label").lower() == "other_finding" else masses
        group[listed_path(row)].append(
            Mass(left, top, width, height, row.text("outline").lower() == "circle", malignant)
        )
    return [
        LabelledImage(
            file,
            row.required("patient") if "patient" in row.cells else "",
            tuple(masses[file.path]),
            *_composition(row),
            split=row.text("split").lower(),
            others=tuple(others[file.path]),
        )
        for file, row in listed
    ]


def _composition(row: Row) -> tuple[str, int | None]:
    tissue, grade = (
        row.text("tissue").lower(),
        (row.text("density") or row.text("acr")).lower().removesuffix(".0"),
    )
    if tissue and tissue not in _TISSUE_OF:
        raise row.refusal(f"`tissue` is {tissue!r}; write F, G or D")
    if grade not in _DENSITY_OF:
        raise row.refusal(f"the density is {grade!r}; write 1 to 4 or A to D")
    density = _DENSITY_OF[grade]
    return _TISSUE_OF.get(tissue, TISSUES[min(density, 3) - 1] if density else ""), density


def _read_mias(info: Path) -> list[LabelledImage]:
    """As in the thesis, films with calcifications, or with a mass of unknown place, are left out."""
    pictures = {p.stem.lower(): p for p in sorted(info.parent.iterdir()) if p.suffix.lower() in (".pgm", ".png")}
    tissues: dict[str, str] = {}
    masses, left_out = defaultdict(list), set()
    for number, line in enumerate(read_text(info).lower().splitlines(), start=1):
        name, *fields = line.split() or [""]
        if not re.fullmatch(r"mdb\d{1,9}", name):
            continue  # The distributed file opens with prose.
        try:
            tissues[name] = _TISSUE_OF[fields[0]]
            if fields[1] == "calc" or (fields[1] != "norm" and len(fields) == 3):
                left_out.add(name)
            elif fields[1] != "norm":
                x, y, radius = map(int, fields[3:6])  # The origin is at the bottom left.
                box = x - radius, _MIAS_LAST_ROW - y - radius, 2 * radius, 2 * radius
                masses[name].append(Mass(*box, circle=True, malignant=fields[2] == "m"))
        except IndexError, KeyError, ValueError:
            raise Refused(f"{info}, line {number}: expected a line like `mdb001 G CIRC B 535 425 197`") from None
    return [
        LabelledImage(
            ImageFile(pictures.get(name, info.with_name(f"{name}.pgm")), MIAS_SPACING_MM),
            str(math.ceil(int(name[3:]) / 2)),
            tuple(dict.fromkeys(masses[name])),
            tissue,
        )
        for name, tissue in tissues.items()
        if name not in left_out
    ]
