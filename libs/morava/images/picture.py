"""PNG, PGM, TIFF and JPEG files."""

import io

import cv2
import numpy as np
from PIL import ImageFile, JpegImagePlugin, PngImagePlugin, PpmImagePlugin, TiffImagePlugin

from morava.arrays import Array
from morava.errors import Refused
from morava.images.mammogram import check_size

# Opening by class leaves the pixel limit to `check_size`, whose message gives the size.
_FORMATS: dict[tuple[bytes, ...], type[ImageFile.ImageFile]] = {
    (b"\x89PNG",): PngImagePlugin.PngImageFile,
    (b"\xff\xd8\xff",): JpegImagePlugin.JpegImageFile,
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): TiffImagePlugin.TiffImageFile,
    (b"P2", b"P5", b"P6"): PpmImagePlugin.PpmImageFile,
}


def is_picture(data: bytes) -> bool:
    return any(map(data.startswith, _FORMATS))


def picture_pixels(data: bytes) -> Array:
    """Grey uint8 pixels. Eight-bit values stay as they are; deeper ones are stretched to their range."""
    opener = next((opener for magic, opener in _FORMATS.items() if data.startswith(magic)), None)
    if opener is None:
        raise Refused("not an image: the content is not DICOM, PNG, PGM, TIFF or JPEG")
    try:
        picture = opener(io.BytesIO(data))
        check_size(picture.height, picture.width)
        if getattr(picture, "is_animated", False):
            raise Refused(f"the {opener.format} file holds several pictures; save each view in its own file")
        deep = picture.mode.startswith(("I", "F"))
        pixels = np.asarray(picture if deep or picture.mode == "L" else picture.convert("L"))
    except Refused, MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise Refused(f"the {opener.format} file is truncated or damaged: {error}") from error
    if not deep:
        return pixels
    values = pixels.astype(np.float32)
    if not np.isfinite(values).all():
        raise Refused("the picture holds values that are not finite")
    low, high = float(values.min()), float(values.max())
    scale = 255 / ((high - low) or 1)
    grey = cv2.convertScaleAbs(values, alpha=scale, beta=-low * scale)
    # Pillow applies a TIFF's WhiteIsZero only up to eight bits.
    white_is_zero = getattr(picture, "tag_v2", {}).get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0
    return 255 - grey if white_is_zero else grey
