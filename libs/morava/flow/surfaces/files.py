"""Triangles from STL, VTP and OBJ files."""

import codecs
import tempfile
from pathlib import Path

import numpy as np

from morava.errors import Refused

SUFFIXES = (".stl", ".vtp", ".obj")
MAX_BYTES = 200 * 2**20
MAX_TRIANGLES = 2_000_000
NEEDS_EXTRA = "patient surfaces need the `vessels` extra: in Morava's checkout, run `pip install '.[vessels]'`"


def read_triangles(data: bytes, suffix: str) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, 3) in the file's own unit, and triangles (m, 3), as stored. Polygons and strips are split."""
    if suffix.lower() not in SUFFIXES:
        raise Refused(f"a surface is an STL, VTP or OBJ file, and this name ends in {suffix!r}")
    if len(data) > MAX_BYTES:
        raise Refused(f"the surface is past the limit of {MAX_BYTES >> 20} MiB; decimate it")
    try:
        from vtkmodules.util.numpy_support import vtk_to_numpy
        from vtkmodules.vtkCommonCore import vtkLogger
        from vtkmodules.vtkFiltersCore import vtkTriangleFilter
        from vtkmodules.vtkIOGeometry import vtkOBJReader, vtkSTLReader
        from vtkmodules.vtkIOXML import vtkXMLPolyDataReader
    except ImportError:
        raise Refused(NEEDS_EXTRA) from None

    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    reader = dict(zip(SUFFIXES, (vtkSTLReader, vtkXMLPolyDataReader, vtkOBJReader), strict=True))[suffix.lower()]()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "surface")
        file.write_bytes(_plain_stl(data) if suffix.lower() == ".stl" else data)
        reader.SetFileName(str(file))
        reader.Update()
    polygons = reader.GetOutput()
    cells = polygons.GetPolys(), polygons.GetStrips()
    corners = np.concatenate([vtk_to_numpy(each.GetConnectivityArray()) for each in cells])
    if not len(corners) or corners.min() < 0 or corners.max() >= polygons.GetNumberOfPoints():
        raise Refused(f"the file is not a readable {suffix[1:].upper()} surface: it is damaged, or holds no triangles")
    if len(corners) > 3 * MAX_TRIANGLES:
        raise Refused(f"the surface is past the limit of {MAX_TRIANGLES:,} triangles; decimate it")
    points = vtk_to_numpy(polygons.GetPoints().GetData()).astype(float)
    if not (np.abs(points) < 1e9).all():
        raise Refused("the surface has a coordinate that is not a number, or is absurdly large")
    splitter = vtkTriangleFilter()
    splitter.SetInputData(polygons)
    splitter.Update()
    return points, vtk_to_numpy(splitter.GetOutput().GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(np.int64)


def _plain_stl(data: bytes) -> bytes:
    """VTK tells text from binary by a first word `solid`. CAD programs capitalise it, or head binary files with it."""
    if len(data) != 84 + 50 * int.from_bytes(data[80:84], "little"):
        text = data.removeprefix(codecs.BOM_UTF8).lstrip()
        if text[:5].lower() == b"solid" and b"\0" not in text[:200]:
            return text.lower()
    return bytes(80) + data[80:]
