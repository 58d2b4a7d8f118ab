"""Pictures of plans: the linkage's path with its pose at each switch, and the ball's track."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from scipy.spatial.transform import Rotation

from .._common.figures import COLORS, FAINT, INK, MUTED, drawing
from .._common.files import PathLike
from .._common.values import Array
from .._planners.linkage.flows import REGIMES, Segment, poses
from .._planners.linkage.plan import LinkagePlan, poses_in
from .._scenario.result import Result

if TYPE_CHECKING:
    from .._planners.ball.plan import BallPath

REGIME_COLORS = dict(zip(REGIMES, COLORS, strict=False))
AXIS_COLORS = {"x": COLORS[1], "y": COLORS[2], "z": COLORS[0]}
MOST_POSES, COLUMNS = 16, 8
SIMULATED: dict[str, Any] = {"color": INK, "linestyle": (0, (1, 2)), "linewidth": 1.3, "label": "PyBullet"}


def draw_linkage(plan: LinkagePlan, file: PathLike, result: Result | None = None) -> None:
    """Draw the centre of mass's path, the joint's angle, and the pose at each switch (16 at most)."""
    count = len(plan.segments)
    shown = np.unique(np.linspace(0, count, MOST_POSES).round().astype(int))
    rows = -(-len(shown) // COLUMNS)
    with drawing(file, (10, 4.2 + 1.5 * rows)) as figure:
        figure.suptitle(f"{count} segments, {plan.joint_travel:.2f} rad of joint travel")
        grid = figure.add_gridspec(2, height_ratios=[4, 1.5 * rows])
        above, below = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        plane, joint = above.subplots(1, 2)
        _linkage_path(plane, joint, plan)
        if result:
            plane.plot(*poses_in(result, plan.half_length)[:, :2].T, **SIMULATED)
        labelled = dict(zip(*reversed(plane.get_legend_handles_labels()), strict=True))
        joint.legend(handles=list(labelled.values()), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
        frames = below.subplots(rows, min(COLUMNS, max(len(shown), 4)), squeeze=False).ravel()
        for frame in frames:
            frame.set_axis_off()
        for frame, k in zip(frames, shown, strict=False):
            _switch_pose(frame, plan, k)


def _linkage_path(plane: Axes, joint: Axes, plan: LinkagePlan) -> None:
    for k, (regime, change) in enumerate(plan.segments):
        line = poses(plan.poses[k], 20 * [Segment(regime, change / 20)], plan.half_length)
        # Sliding leaves the centre of mass where it is.
        style = {"marker": "o", "markevery": [0], "zorder": 3} if regime == "slide" else {"linewidth": 3}
        plane.plot(*line[:, :2].T, color=REGIME_COLORS[regime], label=regime, **style)
        joint.plot([k, k + 1], plan.poses[k : k + 2, 3], color=REGIME_COLORS[regime], linewidth=2)
    for pose, name, color in ((plan.poses[0], "start", MUTED), (plan.poses[-1], "goal", INK)):
        ends = _draw_links(plane, pose, plan.half_length, color)
        plane.annotate(name, ends[2], xytext=(0, 6), textcoords="offset points", ha="center", color=color)
    plane.set(xlabel="x [m]", ylabel="y [m]", title="Path of the centre of mass")
    plane.set_aspect("equal", adjustable="datalim")
    plane.margins(0.1)
    joint.set(xlabel="segments done", ylabel="joint angle [rad]")
    joint.locator_params(axis="x", integer=True)


def _switch_pose(frame: Axes, plan: LinkagePlan, k: int) -> None:
    """Draw the pose after `k` segments, over the one before."""
    regime = plan.segments[k - 1].regime if k else ""
    if k:
        _draw_links(frame, plan.poses[k - 1], plan.half_length, FAINT)
    _draw_links(frame, plan.poses[k], plan.half_length, REGIME_COLORS.get(regime, MUTED))
    (x, y), reach = plan.poses[k, :2], 2.4 * plan.half_length
    frame.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
    frame.set_title(f"{k}: {regime}" if k else "start", loc="center")


def _draw_links(axes: Axes, pose: Array, half_length: float, color: str) -> Array:
    """Draw link 1 thick and link 2 thin, and return the tail, the joint and the tip (3, 2)."""
    first, second = (half_length * np.array([np.cos(a), np.sin(a)]) for a in (pose[2], pose[2] + pose[3]))
    joint = pose[:2] + (first - second) / 2
    ends = np.array([joint - 2 * first, joint, joint + 2 * second])
    for link, width in ((ends[:2], 4), (ends[1:], 1.8)):
        axes.plot(*link.T, color=color, linewidth=width, solid_capstyle="round", zorder=1)
    return ends


def draw_ball(path: BallPath, file: PathLike, result: Result | None = None) -> None:
    """Draw the track, and the ball's own axes from above at the start and at the goal."""
    with drawing(file, (8, 4.8)) as figure:
        panels = figure.subplot_mosaic([["track", "start"], ["track", "goal"]], width_ratios=[3, 1])
        plane = panels["track"]
        plane.plot(*path.track(4000).T, color=COLORS[5], linewidth=3, label="planned")
        if result is not None and result.base is not None:
            plane.plot(*result.base[:, :2].T, **SIMULATED)
        plane.plot(*path.start, "o", color=INK, fillstyle="none", markersize=11, label="start")
        plane.plot(*path.goal, "x", color=INK, label="goal")
        shape = f"an extremal in {path.extremal.stratum}" if path.extremal else "a polygon"
        plane.set(xlabel="x [m]", ylabel="y [m]", title=f"Shortest track found: {path.length:.6g} m, {shape}")
        plane.set_aspect("equal", adjustable="datalim")
        figure.legend(loc="outside lower center", ncols=4)
        for name, orientation in (("start", path.start_orientation), ("goal", path.orientation)):
            _attitude(panels[name], Rotation.from_quat(orientation))
            panels[name].set_title(f"ball at the {name}", loc="center")


def _attitude(axes: Axes, attitude: Rotation) -> None:
    """Draw where the ball's axes pierce it: filled on the upper half and hollow on the lower."""
    axes.add_patch(Circle((0, 0), 1, facecolor=FAINT, edgecolor=MUTED))
    for (name, color), (x, y, z) in zip(AXIS_COLORS.items(), attitude.as_matrix().T, strict=True):
        upper = z > -1e-9
        axes.plot([0, x], [0, y], color=color, linestyle="-" if upper else "--")
        face, letter = (color, "white") if upper else ("white", color)
        axes.plot(x, y, "o", color=color, markersize=15, markerfacecolor=face, zorder=3)
        axes.text(x, y, name, color=letter, ha="center", va="center", zorder=4)
    axes.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    axes.set_axis_off()
