"""One look for every figure. Drawing needs no display, and leaves the user's matplotlib settings alone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from .files import PathLike, replacing

# Told apart with the common kinds of colour blindness too.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A3D9A", "#555555")
INK, MUTED, FAINT = "#222222", "#777777", "#E4E4E4"

STYLE: dict[str, Any] = {
    "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    "font.size": 9,
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.edgecolor": MUTED,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "savefig.dpi": 110,
}


@contextmanager
def drawing(path: PathLike, size: tuple[float, float]) -> Iterator[Figure]:
    """Yield an empty figure of `size` inches, and save it atomically in the format of the path's suffix."""
    with style.context(["default", STYLE]):
        figure = Figure(figsize=size, layout="constrained")
        yield figure
        with replacing(path) as scratch:
            figure.savefig(scratch)
