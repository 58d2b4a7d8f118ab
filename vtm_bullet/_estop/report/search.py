"""The report's plot of a search's odds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..._common.figures import COLORS
from ..checks import rules
from ..search.findings import Finding, tail_of
from ..study.keys import StudyKeys
from .plots import WIDTH, svg_text
from .words import NEGLIGIBLE, SHOWN, figure_title

PLOTTED = ("distance", "time")
BARS = 6
SAMPLED: dict[str, Any] = {"color": COLORS[0]}
WORST: dict[str, Any] = {"color": "k", "ls": "--"}
LIMIT: dict[str, Any] = {"color": "#a40e26"}


def odds_plot(study: StudyKeys, finding: Finding) -> str:
    """Return a column for distance and one for time: the tail of the odds, over the inputs that matter."""
    limits = {rule.name: rule.limit for rule in rules(study)}
    drawing = Figure(figsize=(WIDTH, 5.4))
    grid = drawing.subplots(2, len(PLOTTED), height_ratios=(3, 2))
    for name, (tail, bars) in zip(PLOTTED, grid.T, strict=True):
        odds = finding.odds[name]
        unit, size, _ = SHOWN[odds.unit]
        value, share = tail_of(odds)
        tail.plot(size * value, share, **SAMPLED)
        for mark, look in ((odds.worst, WORST), (limits.get(name), LIMIT)):
            if mark is not None:
                tail.axvline(size * mark, **look)
        tail.set(xlabel=f"{figure_title(name)} [{unit}]", title="Share of stops beyond", xlim=(0, None))
        tail.set(ylim=(min(0.5 / finding.samples, 0.05), 1.3), yscale="log")
        tail.yaxis.set_major_formatter(
            lambda share, _: f"{np.format_float_positional(100 * share, 7, trim='-')}%"
        )
        tail.minorticks_off()
        _bars(bars, odds.influence)
    named = {"sampled": SAMPLED, "worst found": WORST, "limit": LIMIT}
    keys = [Line2D([], [], label=label, **look) for label, look in named.items()]
    return svg_text(drawing, keys, hspace=0.4, wspace=0.3)


def _bars(axes: Axes, influence: Mapping[str, float]) -> None:
    shown = {key: 100 * share for key, share in list(influence.items())[:BARS] if share >= NEGLIGIBLE}
    axes.barh(range(len(shown)), list(shown.values()), color=COLORS[0], alpha=0.3)
    for k, key in enumerate(shown):
        axes.annotate(key, (0, k), (4, 0), textcoords="offset points", va="center")
    axes.set(xlabel="Variance explained [%]", yticks=[], ylim=(BARS - 0.5, -0.5))
    axes.set_xlim(0, 1.05 * max(shown.values(), default=100))
    axes.grid(False)
    if not shown:
        axes.text(0.5, 0.5, "No input stands out in this sample", ha="center", transform=axes.transAxes)
