import csv
import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from morava.errors import Refused
from morava.images.files import MAX_FILE_BYTES, ImageFile, image_files
from morava.images.reading import decode_mammogram, read_mammogram
from morava.images.sheets import read_sheet
from rigs.phantoms import phantom

PIXELS = phantom()
PIXELS[0, -1] = 255


def saved(pixels, kind, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "PPM", "TIFF"])
@pytest.mark.parametrize("pixels", [PIXELS, PIXELS * np.uint16(16), np.dstack([PIXELS] * 3)], ids=["8", "12", "rgb"])
def test_every_depth_gives_the_same_greys(kind, pixels):
    np.testing.assert_array_equal(decode_mammogram(saved(pixels, kind)).pixels, PIXELS)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "TIFF", "JPEG"])
def test_a_cut_picture_is_refused(kind):
    with pytest.raises(Refused, match="truncated"):
        decode_mammogram(saved(PIXELS, kind)[:9000])


def test_size_limits_hold_before_anything_is_decoded(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    data = saved(PIXELS, "PNG")
    with pytest.raises(Refused, match="20000 x 20000 pixels, past the limit"):
        decode_mammogram(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(Refused, match="256 MiB"):
        read_mammogram(tmp_path / "huge")


def test_a_stack_of_pictures_is_not_taken_for_its_first():
    with pytest.raises(Refused, match="several pictures"):
        decode_mammogram(saved(PIXELS, "TIFF", save_all=True, append_images=[Image.fromarray(PIXELS)]))


def test_a_folder_gives_its_images_with_the_spacing_that_its_listing_states(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.png", "sub/IM0001", "README", ".DS_Store"):
        (tmp_path / name).touch()
    (tmp_path / "images.csv").write_text("file,row_spacing_mm,col_spacing_mm\na.png,0.1,0.2\n")
    assert image_files(tmp_path) == [ImageFile(tmp_path / "a.png", (0.1, 0.2)), ImageFile(tmp_path / "sub/IM0001")]


def test_a_listing_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    text = "Our images\r\n\r\n File ;Row Spacing MM;COL_SPACING_MM\r\nsub\\a.png;0,1;0,2\r\n;;\r\nb.png;;n/a\r\n"
    (tmp_path / "images.csv").write_text(text, encoding="utf-8-sig")
    assert image_files(tmp_path / "images.csv") == [
        ImageFile(tmp_path / "sub/a.png", (0.1, 0.2)),
        ImageFile(tmp_path / "b.png"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\na.png", "no header line"),
        ("file,row_spacing_mm,col_spacing_mm\na.png,0,1,0,2", "line 2: 5 cells"),
        ("file,row_spacing_mm,col_spacing_mm\n\na.png,wide,1", "line 3: `row_spacing_mm` is 'wide'"),
        ("file,file\na,b", "twice"),
        ("file\n", "no images"),
    ],
)
def test_a_wrong_listing_names_the_line(tmp_path, text, cause):
    (tmp_path / "images.csv").write_text(text)
    with pytest.raises(Refused, match=cause):
        image_files(tmp_path / "images.csv")


cells = st.text('ab,;|" é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_ALL, 0]))
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "sheet.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("file", "note"), *rows])
    assert [(row.text("file"), row.text("note")) for row in read_sheet(path, ["file"])] == rows
