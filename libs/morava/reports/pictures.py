"""The frame round a simulation's picture."""

import io

from matplotlib.figure import Figure

from morava import NOTICE


def titled(title: str, width: float, height: float, dpi: int = 110) -> Figure:
    figure = Figure(figsize=(width, height), dpi=dpi, layout="constrained")
    figure.suptitle(title, parse_math=False)
    figure.supxlabel(NOTICE, fontsize=7, color="grey")
    return figure


def png(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()
