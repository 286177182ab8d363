"""Stored values to displayed greys: modality LUT, VOI, then polarity (PS3.3 C.11), as one table."""

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_modality_lut

from morava.arrays import Array
from morava.images.dicom_header import is_inverted
from morava.images.mammogram import stretched

_ROWS_AT_ONCE = 64


def displayed(words: Array, dataset: Dataset) -> Array:
    """uint8 pixels with dense tissue bright and padding black."""
    stored = np.arange(2 ** (8 * words.itemsize)) & (2**dataset.BitsStored - 1)
    if dataset.PixelRepresentation:
        stored -= (stored >> (dataset.BitsStored - 1)) << dataset.BitsStored
    padding = _is_padding(stored, dataset)
    values = apply_modality_lut(stored, dataset).astype(float)

    table = _voi(values, dataset)
    if table is None:
        sample = words[::4, ::4]
        seen = values[(np.bincount(sample.ravel(), minlength=len(values)) > 0) & ~padding]
        table = stretched(values, seen.min(), seen.max()) if seen.size else np.zeros(len(values), np.uint8)
    if is_inverted(dataset):
        table = ~table
    table[padding] = 0

    # `take` widens its indices to 64 bits; a few rows at a time keep them in the cache.
    pixels = np.empty(words.shape, np.uint8)
    for top in range(0, len(words), _ROWS_AT_ONCE):
        table.take(words[top : top + _ROWS_AT_ONCE], out=pixels[top : top + _ROWS_AT_ONCE], mode="wrap")
    return pixels


def _is_padding(stored: Array, dataset: Dataset) -> Array:
    value, limit = dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")
    if not isinstance(value, int):
        return np.zeros(len(stored), bool)
    low, high = sorted((value, limit if isinstance(limit, int) else value))
    return (stored >= low) & (stored <= high)


def _voi(values: Array, dataset: Dataset) -> Array | None:
    """By the first VOI table, else the first window; None where the header has neither."""
    if dataset.get("VOILUTSequence"):
        item = dataset.VOILUTSequence[0]
        _, first, bits = item.LUTDescriptor
        order = "<" if dataset.file_meta.TransferSyntaxUID.is_little_endian else ">"
        data = item.LUTData
        entries = np.frombuffer(data, f"{order}u2") if isinstance(data, bytes) else np.array(data)
        return stretched(entries.take((values - first).astype(int), mode="clip"), 0, 2**bits - 1)
    if dataset.get("WindowCenter") is None or not dataset.get("WindowWidth"):
        return None
    centre, width = float(np.ravel(dataset.WindowCenter)[0]), float(np.ravel(dataset.WindowWidth)[0])
    function = dataset.get("VOILUTFunction")
    if function == "SIGMOID":
        return stretched(np.tanh(2 * (values - centre) / width), -1, 1)
    if function != "LINEAR_EXACT":
        centre, width = centre - 0.5, width - 1
    return stretched(values, centre - width / 2, centre + width / 2)
