"""A program in which a column's unit seems to be wrong."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ..motion.trajectory import origin_of
from ..study.arm import StudiedArm
from ..study.program import Program
from .doubt import Doubt


def pace_doubts(arm: StudiedArm, program: Program) -> Iterator[Doubt]:
    """Yield a doubt if the whole program is far too slow, a joint far too fast, or one column lacks its unit."""
    start, changes = origin_of(program.trajectory).start, [each.at for each in program.loads or () if each.at]
    if changes and 0.02 < start <= min(changes):
        message = (
            f"The clock of {program.trajectory.source.name} starts at {start:g} s, but program.loads counts "
            f"from its first row. If its times are the file's, take {start:g} s off each; if not, accept this doubt."
        )
        yield Doubt("implausible", "program.loads", message)
    for name in origin_of(program.trajectory).unitless:
        if program.trajectory.positions[:, arm.robot.joint_index(name)].any():
            message = (
                f"In {program.trajectory.source.name}, {name} has no unit and is read as SI, but other joints are "
                f'in another. Name its unit, as in "{name} [{"mm" if arm.axes[name].prismatic else "deg"}]".'
            )
            yield Doubt("implausible", "program.trajectory", message)
    for name in (name for name in arm.main_axes if arm.axes[name].prismatic):
        j = arm.robot.joint_index(name)
        way, (lower, upper) = program.trajectory.positions[:, j], arm.robot.limits[j]
        # A thousand times as far would still be on the slide.
        if (
            np.ptp(way) > 1e-4
            and upper - lower > 0.2
            and lower <= 1e3 * way.min()
            and 1e3 * way.max() <= upper < 1e3
        ):
            message = f"In {program.trajectory.source.name}, {name} moves only {1e3 * np.ptp(way):.2g} mm."
            yield Doubt(
                "implausible", "program.trajectory", f"{message} If its column is in metres, do not name mm."
            )
    times, q = program.trajectory.times, program.trajectory.positions[:, arm.columns]
    # Over 20 ms at least, so that noise and stamps in bursts do not count.
    later = np.searchsorted(times, times + 0.02).clip(max=len(times) - 1)[:-1]
    speeds = (
        np.abs(q[later] - q[:-1]) / (times[later] - times[:-1]).clip(min(0.02, times[-1]))[:, None]
    ).max(axis=0)
    rated = np.array([arm.axes[name].speed for name in arm.driven])
    shares = speeds / np.where(rated < math.inf, rated, 3.0).clip(max=10.0)
    name, file, key = arm.driven[int(shares.argmax())], program.trajectory.source.name, "program.trajectory"
    pace = f"In {file}, {name} is the fastest joint, and reaches {100 * shares.max():.2g}% of its full speed."
    turning = q[:, [not arm.axes[each].prismatic for each in arm.driven]]
    if 0 < shares.max() < 0.004 and np.median(np.diff(times)) >= 0.1:
        advice = f'The program takes {times[-1]:g} s. If its times are in milliseconds, name the unit: "time [ms]".'
        yield Doubt("implausible", key, f"{pace} {advice}")
    elif 0 < shares.max() < 0.02 and turning.size and np.abs(turning).max() < math.radians(2 * math.pi):
        advice = (
            "No joint leaves 0 by more than a few degrees. If its angles are in radians, do not name deg."
        )
        yield Doubt("implausible", key, f"{pace} {advice}")
    elif (speeds > 3 * np.where(rated < math.inf, rated, 10.0)).any():
        pace = f"In {file}, {name} reaches {shares.max():.2g} times its full speed."
        yield Doubt("implausible", key, f'{pace} If its column is in degrees, name the unit: "{name} [deg]".')
