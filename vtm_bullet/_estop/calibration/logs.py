"""A robot's log of recorded stops, as the fit needs it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..._common.files import PathLike
from ..._common.values import Array
from ..._formats.table_rows import Indices
from ..._scenario.bundled import FOLDER
from ..motion.reading.motion import read_motion
from ..motion.reading.request import Request, checked_map, position_dimension
from ..motion.reading.safety_codes import is_stop
from ..motion.reading.samples import Mask as Mask
from ..motion.reading.samples import Series
from ..motion.reading.waits import near_motion
from ..study.arm import StudiedArm
from ..study.keys import StudyKeys

EXAMPLE = "arm_recorded_stops"
MIN_ROWS = 20
LONGEST_INTERVAL, LONGEST_GAP = 0.05, 0.25
# How far a log may be beyond a limit [rad, or m], and how many times the joint's speed, before we doubt its unit.
LIMIT_SLACK, SPEED_SLACK = 0.02, 3.0


@dataclass(frozen=True, eq=False)
class Log:
    """K samples of a study's m driven joints.

    Attributes:
        lines: (K,): each sample's line in the file, or the number of its message in a bag.
        time: (K,) [s], from the first sample; `interval` is its usual step while the arm moves.
        position: (K, m).
        signal: (K,): the level of the stop signal, whichever way it is wired; None if the log has none.
        edges: By the nearest sample, the two times between which the signal may have given a stop [s].
        codes: The controller's safety states, if the log has them.
        notes: What the reader left out or changed.
    """

    file: Path
    lines: Indices
    time: Array
    interval: float
    position: Array
    signal: Mask | None
    edges: Mapping[int, tuple[float, float]]
    codes: Series | None
    notes: tuple[str, ...]


def checked_columns(given: Mapping[str, str] | None, arm: StudiedArm) -> dict[str, str]:
    """Return a column map, refusing a key that is not "time", "signal" or a driven joint."""
    return checked_map(given, ("time", "signal", *arm.driven))


def read_log(source: PathLike, study: StudyKeys, columns: Mapping[str, str], topic: str | None = None) -> Log:
    """Read a log of any known layout, or the bundled one. `columns` names a column for "time", "signal" or a joint."""
    bundled = source == EXAMPLE and not Path(source).is_file()
    file, arm = FOLDER / f"{EXAMPLE}.csv" if bundled else Path(source), StudiedArm(study)
    joints = [arm.robot.joint(name) for name in arm.driven]
    request = Request(file, arm.robot, joints, arm.driven, columns, topic, measured=True)
    motion = read_motion(request)
    time, position, codes = motion.time, motion.position, motion.codes
    if len(time) < MIN_ROWS:
        raise request.error(
            motion.header, f"only {len(time)} rows give all the joints. Record at least {MIN_ROWS}."
        )
    if (interval := float(np.median(np.diff(time)[near_motion(time, position)[1:]]))) > LONGEST_INTERVAL:
        problem = (
            f"the samples are {interval:g} s apart. Record at {1 / LONGEST_INTERVAL:g} Hz or more, "
            'or name the unit of the time column: "time [ms]".'
        )
        raise request.error(motion.header, problem)
    level, edges = None, dict[int, tuple[float, float]]()
    if signal := motion.signal or (codes and Series(codes.time, is_stop(codes.value).astype(float))):
        level, edges = _edges(signal, time, interval, either_way=motion.signal is not None)
    log = Log(file, motion.lines, time, interval, position, level, edges, codes, tuple(request.notes))
    _check_motion(log, arm, request)
    return log


def _edges(
    signal: Series, time: Array, interval: float, *, either_way: bool
) -> tuple[Mask, dict[int, tuple[float, float]]]:
    """Return the signal's level at each sample, and its edges. It may have been read at other times than the joints."""
    read, changes = signal.time.astype(float), np.flatnonzero(np.diff(signal.value)) + 1
    nearest = np.searchsorted((time[1:] + time[:-1]) / 2, read[changes])
    level = signal.value[np.append(0, changes)][np.searchsorted(nearest, np.arange(len(time)), "right")] > 0
    edges: dict[int, tuple[float, float]] = {}
    for k, sample in zip(changes.tolist(), nearest.tolist(), strict=True):
        if time[0] < read[k] <= time[-1] and (either_way or signal.value[k]):
            # A signal that is sent only when it changes was still off a moment before.
            polled = len(changes) < len(read) - 1 and read[k] - read[k - 1] <= LONGEST_GAP
            edges.setdefault(sample, (float(read[k - 1] if polled else read[k] - interval), float(read[k])))
    return level, edges


def _check_motion(log: Log, arm: StudiedArm, request: Request) -> None:
    """Refuse positions and speeds that the robot cannot have: a wrong unit, nearly always."""
    for joint, q in zip(request.joints, log.position.T, strict=True):
        name, lower, upper, unit = joint.name, joint.lower, joint.upper, position_dimension(joint).si
        advice = (
            f'If its column is not in {unit}, name the unit: "{name} [{"deg" if unit == "rad" else "mm"}]".'
        )
        if (wrong := np.flatnonzero((q < lower - LIMIT_SLACK) | (q > upper + LIMIT_SLACK))).size:
            problem = f"{name} is at {q[wrong[0]]:g} {unit}, beyond its limits of {lower:g} to {upper:g}."
            raise request.error(log.lines[wrong[0]], f"{problem} {advice}")
        # Over a whole interval at least, since messages may be stamped in bursts.
        speed = np.abs(np.diff(q)) / np.maximum(np.diff(log.time), LONGEST_INTERVAL / 2)
        if (wrong := np.flatnonzero(speed > min(SPEED_SLACK * arm.axes[name].speed, 1e4))).size:
            problem = f"{name} moves at {speed[wrong[0]]:.3g} {unit}/s or more, far beyond its full speed."
            raise request.error(log.lines[wrong[0] + 1], f"{problem} {advice}")
