"""Which image files a path stands for. Imports nothing heavy, as remote clients need no more than this."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from morava.errors import Refused
from morava.images.sheets import Row, read_sheet

MAX_FILE_BYTES = 256 * 2**20
LISTING = "images.csv"
MIAS_INFO = "Info.txt"
MIAS_SPACING_MM = (0.2, 0.2)

_DOCUMENT_SUFFIXES = {
    ".csv",
    ".db",
    ".html",
    ".ini",
    ".json",
    ".jsonl",
    ".md",
    ".pdf",
    ".txt",
    ".xlsx",
    ".xml",
}
_DOCUMENT_NAMES = {"dicomdir", "licence", "license", "readme"}


@dataclass(frozen=True)
class ImageFile:
    """`spacing_mm` is between rows, then columns, where something outside the file states it."""

    path: Path
    spacing_mm: tuple[float, float] | None = None


def read_file(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise Refused("not an image: not a regular file")
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise Refused(f"too large: {size >> 20} MiB, past the limit of {MAX_FILE_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"the file cannot be read: {error.strerror}") from error


def image_files(path: Path) -> list[ImageFile]:
    """A file, the rows of an `images.csv`, or all but the documents and hidden files under a folder."""
    if path.is_dir():
        found = list(_walk(path, {}))
    elif path.suffix.lower() in (".csv", ".tsv"):
        found = [image for image, _ in listed_images(path)]
    else:
        return [ImageFile(path)]
    if not found:
        raise Refused(f"{path} holds no images")
    return found


def listed_images(listing: Path) -> list[tuple[ImageFile, Row]]:
    """Each image of an `images.csv`, with its row."""
    images = []
    for row in read_sheet(listing, ["file"]):
        spacing_mm = None
        if row.text("row_spacing_mm") or row.text("col_spacing_mm"):
            spacing_mm = row.number("row_spacing_mm"), row.number("col_spacing_mm")
        images.append((ImageFile(listed_path(row), spacing_mm), row))
    return images


def listed_path(row: Row) -> Path:
    return row.sheet.parent / row.required("file").replace("\\", "/")


def _walk(folder: Path, spacings_mm: dict[Path, tuple[float, float] | None]) -> Iterator[ImageFile]:
    """A set's own listing still gives the spacing when its folder is named."""
    if (folder / LISTING).is_file():
        spacings_mm = spacings_mm | {image.path: image.spacing_mm for image, _ in listed_images(folder / LISTING)}
    is_mias = (folder / MIAS_INFO).is_file()
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            if not path.is_symlink():
                yield from _walk(path, spacings_mm)
        elif path.suffix.lower() not in _DOCUMENT_SUFFIXES and path.name.lower() not in _DOCUMENT_NAMES:
            usual = MIAS_SPACING_MM if is_mias and path.name.lower().startswith("mdb") else None
            yield ImageFile(path, spacings_mm.get(path, usual))
