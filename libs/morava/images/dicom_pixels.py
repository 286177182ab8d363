"""A DICOM image's stored values, decoded by imagecodecs."""

from collections.abc import Callable

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import get_frame

from morava.arrays import Array
from morava.errors import Refused

_END_OF_IMAGE = b"\xff\xd9"


def stored_pixels(dataset: Dataset) -> Array:
    """(rows, columns) of raw unsigned words; their unused bits and sign are left to the grey table."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if dataset.get("PhotometricInterpretation") not in ("MONOCHROME1", "MONOCHROME2"):
        raise Refused("a colour image, and a mammogram is grey")
    if dataset.BitsAllocated not in (8, 16):
        raise Refused(f"{dataset.BitsAllocated} bits are allocated a pixel; only 8 and 16 are read")
    shape = dataset.Rows, dataset.Columns
    word = np.dtype(f"u{dataset.BitsAllocated // 8}")
    if syntax in uid.UncompressedTransferSyntaxes:
        needed = shape[0] * shape[1] * word.itemsize
        if len(dataset.PixelData) < needed:
            raise Refused(f"the DICOM file is truncated: {len(dataset.PixelData):,} of {needed:,} pixel bytes")
        order = word.newbyteorder("<" if syntax.is_little_endian else ">")
        return np.frombuffer(dataset.PixelData, order, shape[0] * shape[1]).reshape(shape).astype(word, copy=False)

    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax == uid.RLELossless:
        return np.frombuffer(imagecodecs.dicomrle_decode(frame, word), word).reshape(shape)
    decode: Callable[..., Array]
    if syntax in uid.JPEGTransferSyntaxes:
        decode = imagecodecs.jpeg8_decode
    elif syntax in uid.JPEGLSTransferSyntaxes:
        decode = imagecodecs.jpegls_decode
    elif syntax in uid.JPEG2000TransferSyntaxes:
        decode = imagecodecs.jpeg2k_decode
        word = np.dtype(f"{'i' if dataset.PixelRepresentation else 'u'}{word.itemsize}")
    else:
        raise Refused(f"the transfer syntax {syntax.name} is not read; send the image uncompressed")
    # These decoders fill in the rest of a cut stream without complaint.
    if not frame.rstrip(b"\0\xff").endswith(_END_OF_IMAGE):
        raise Refused("the DICOM file is truncated: its compressed pixels have no end mark")
    # With `out`, a stream cannot claim more pixels than the header that was checked.
    return decode(frame, out=np.empty(shape, word)).view(f"u{word.itemsize}")
