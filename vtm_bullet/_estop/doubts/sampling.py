"""Doubts about a program whose rows are too far apart, or too noisy, to fix its speed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._common.values import Array
from ..._model.robot import UPRIGHT
from ..motion.changes import amount
from ..motion.corners import BRIEF
from ..motion.joint_motion import JointMotion
from ..motion.knots import LAST_DIGITS, Knots
from ..motion.noise import ACCELERATION_GAIN, SPEED_GAIN, Noise, divided
from ..motion.trajectory import Trajectory, is_smoothed, joint_motions
from ..motion.unseen import speed_bounds
from ..study.arm import StudiedArm
from .doubt import Doubt

# What the rows may leave open: a share of a move's peak speed, which is half that of its stop; a clearance [m];
# and a share of a drive's torque.
SPEED, CLEARANCE, TORQUE = 0.02, 0.005, 0.05
# A move that carries the arm slower than this share of its greatest speed is judged as if it were that fast.
MINOR, CREEP = 0.4, 0.01  # the second in m/s, for a program that hardly moves
WIDEST = 0.201  # s; rows farther apart can miss a whole swing
# Rows this close [s] leave less of a clearance open than their slack suggests, since the curve errs to both sides.
USUAL, USUAL_LENIENCE = 0.021, 6.0
# So do logged velocities, where the slack is this small a share of the speed.
SMALL_SLACK, LOGGED_LENIENCE = 0.08, 3.0
FLAT_PEAK = 0.5  # s, over which a smoothed peak of speed is looked for
CLEANER = "Export it from the planner or from the controller's set points, with 6 or more decimals."
SHORTEST_LEVER, GRIPPER_MASS, POSES = 0.05, 3.0, 40


@dataclass(frozen=True)
class Stake:
    """What an error in one joint's motion costs.

    Attributes:
        lever: How far the arm moves for each rad or m of the joint [m].
        delay: With zones, an error in its speed v lasts for `delay` + v / `braking` [s]. Without, that is 0.
        acceleration: The noise in its acceleration that a driven stop can bear.
    """

    name: str
    lever: float
    prismatic: bool = False
    delay: float = 0.0
    braking: float = math.inf
    acceleration: float = math.inf

    def lasting(self, speed: Array) -> Array:
        """Return the way by which a stop from `speed` grows, for each unit that it is faster [s]."""
        return self.delay + speed / self.braking

    def shown(self, value: float, per: str = "") -> str:
        """Return a position or a rate of this joint, with its unit."""
        return amount(value, prismatic=self.prismatic, per=per)


class Weakness(NamedTuple):
    """What one check says of one joint. It is a fault if `excess`, its figure over what is allowed, is above 1."""

    excess: float
    kind: str
    message: str


def sampling_doubts(arm: StudiedArm) -> list[Doubt]:
    """Return the doubts about the rows of the study's program."""
    if not arm.study.program or arm.study.program.moves:
        return []
    trajectory = arm.study.program.trajectory
    return [
        Doubt("sampling", "program.trajectory", each) for each in faults(trajectory, _stakes(arm, trajectory))
    ]


def faults(trajectory: Trajectory, stakes: Sequence[Stake]) -> list[str]:
    """Return a message for each kind of fault in the rows, about the joint in which it is worst."""
    pairs = [pair for pair in zip(joint_motions(trajectory), stakes, strict=True) if pair[1].lever]
    fastest = max((stake.lever * motion.knots.peaks().max() for motion, stake in pairs), default=0.0)
    found: list[Weakness] = []
    for motion, stake in pairs:
        minor = max(MINOR * fastest, CREEP) / stake.lever
        found += _faster_velocities(motion, stake, minor)
        if np.ptp(motion.knots.q):
            found += [
                *_between_rows(trajectory, motion, stake, minor),
                *_whole_swings(trajectory, motion, stake),
            ]
            found += [*_noise(trajectory, motion, stake, minor), *_repeats(trajectory, motion, stake, minor)]
    worst = {kind: message for excess, kind, message in sorted(found) if excess > 1}
    if "noise" in worst and not is_smoothed(trajectory):
        worst.pop("coarse", None)  # Noise makes any rows seem too far apart, and smoothing comes first.
    return [f"{trajectory.source.name} {message}" for message in worst.values()]


def _between_rows(
    trajectory: Trajectory, motion: JointMotion, stake: Stake, minor: float
) -> Iterator[Weakness]:
    """Judge the speed that could lie unseen between the rows, or under the noise that was taken out."""
    from scipy.ndimage import maximum_filter1d

    knots, noise = motion.knots, motion.noise
    h, speeds, slack, around = np.diff(knots.t), knots.peaks(), knots.slack, 7
    bounds = speed_bounds(knots, noise.size)
    if motion.hidden is not None:
        hidden = np.interp(knots.t[:-1], trajectory.times, motion.hidden)
        bounds, slack = np.maximum(bounds, speeds + hidden), np.maximum(slack, hidden)
        around = max(around, round(FLAT_PEAK / np.median(h)))
    # Only a peak of speed decides the longest stop.
    unseen = bounds - maximum_filter1d(speeds, around)
    short = unseen * np.minimum(bounds / minor, 1) / (SPEED * np.maximum(bounds, minor))
    near = _unseen_way(knots, slack, stake) / CLEARANCE
    if noise.size <= LAST_DIGITS:
        near = np.where(
            h < USUAL, np.minimum(near, stake.lever * speeds * h / 2 / CLEARANCE) / USUAL_LENIENCE, near
        )
    if knots.logged:
        near = np.where((slack < SMALL_SLACK * speeds) & (h < BRIEF), near / LOGGED_LENIENCE, near)
    k = int(np.maximum(short, near).argmax())
    excess, gap = (short[k], unseen[k]) if short[k] > near[k] else (near[k], slack[k])
    figures = (
        f"at {knots.t[k]:.4g} s, {stake.name} may move {stake.shown(gap, '/s')} faster than the "
        f"{stake.shown(speeds[k], '/s')} that its rows show"
    )
    noisy = noise.size > LAST_DIGITS and 10 * noise.size / h[k] > gap
    if motion.hidden is not None and (noisy or gap <= hidden[k]):
        problem = (
            f"is too noisy to fix its speed, even when smoothed: with {_cause(noise, stake)}, {figures}."
        )
        yield Weakness(excess, "noise", f"{problem} {CLEANER}")
    elif noisy:
        problem = f"is too noisy to fix its speed: with {_cause(noise, stake)}, {figures}."
        yield Weakness(excess, "noise", f"{problem} {_smoother(trajectory)}")
    else:
        yield _coarse(excess, h[k], f"and {figures}", knots)


def _unseen_way(knots: Knots, slack: Array, stake: Stake) -> Array:
    """Return (K − 1,) how much nearer to a zone [m] the arm could come, with `slack` more speed between the knots.

    A stop ends beyond the program's own next rest only where the program slows harder than the stop does.
    """
    if not stake.delay:
        return np.zeros_like(slack)
    h, speeds = np.diff(knots.t), np.abs(knots.v)
    slowing = (speeds[:-1] - speeds[1:] + np.minimum(4 * slack, speeds[:-1])) / h
    stop = np.where(slowing > 0.8 * stake.braking, stake.lasting(knots.peaks()), 0.0)
    turning = np.minimum(speeds[:-1], speeds[1:]) <= np.abs(np.diff(knots.v)) + slack
    return np.asarray(stake.lever * (slack * stop + slack * turning * h / 4))


def _whole_swings(trajectory: Trajectory, motion: JointMotion, stake: Stake) -> Iterator[Weakness]:
    """A quick swing that is seen only now and then looks like a slow and smooth one."""
    knots = motion.knots
    h, s = np.diff(knots.t), divided(knots.t, knots.q, 1)
    wide = np.where((stake.lever * np.abs(s) * h > CLEARANCE) & (h > WIDEST), h, 0.0)
    uneven = (wide[1:] * wide[:-1]).any() and np.ptp(s) > 1e-3 * np.abs(s).max()
    if not knots.logged and (uneven or (wide.any() and len(trajectory.times) < 4)):
        why = f"while {stake.name} moves, so a whole swing could lie between two of them"
        yield _coarse(1 + 1e-9, wide.max(), why, knots)


def _noise(trajectory: Trajectory, motion: JointMotion, stake: Stake, minor: float) -> Iterator[Weakness]:
    """Judge the noise that is left in the speed and the acceleration."""
    if motion.hidden is not None or motion.noise.size <= LAST_DIGITS:
        return
    h, peak = float(np.median(np.diff(trajectory.times))), motion.knots.peaks().max()
    dv, da = SPEED_GAIN * motion.noise.size / h, ACCELERATION_GAIN * motion.noise.size / h**2
    way = stake.lever * dv * float(stake.lasting(peak))
    speed = max(2 * dv / (SPEED * max(float(peak), minor)), way / CLEARANCE)
    what = "speed" if speed > 1 else "acceleration, on which a driven stop depends"
    message = (
        f"is too noisy to fix its {what}: {stake.name} has {_cause(motion.noise, stake)} in rows {1e3 * h:.3g} ms "
        f"apart, which puts noise of about {stake.shown(dv, '/s')} into its speed and {stake.shown(da, '/s²')} "
        f"into its acceleration. {_smoother(trajectory)}"
    )
    yield Weakness(max(speed, da / stake.acceleration), "noise", message)


def _repeats(trajectory: Trajectory, motion: JointMotion, stake: Stake, minor: float) -> Iterator[Weakness]:
    """A row that repeats the one before would pass for a rest, at which a driven stop may end."""
    if motion.stale and motion.knots.peaks().max() > minor:
        message = (
            f"does not fix its speed: {stake.name} repeats its position in the middle of a move, in "
            f"{len(motion.stale)} of the rows, first at {motion.stale[0]:.4g} s. {_smoother(trajectory)}"
        )
        yield Weakness(math.inf, "noise", message)


def _faster_velocities(motion: JointMotion, stake: Stake, minor: float) -> Iterator[Weakness]:
    """Logged velocities that were set aside for being too fast may be the ones that are right."""
    if motion.logged_peak > minor:
        message = (
            f"has velocities that are faster than its positions: those of {stake.name} {motion.unused}, and reach "
            f"{stake.shown(motion.logged_peak, '/s')} against {stake.shown(motion.knots.peaks().max(), '/s')}. "
            "Check the units of the time, the positions and the velocities, or leave the velocities out."
        )
        yield Weakness((motion.excess - 1) / SPEED, "velocities", message)


def _coarse(excess: float, spacing: float, why: str, knots: Knots) -> Weakness:
    rate = max(100, 100 * math.ceil(0.04 / spacing)) if spacing < USUAL else 100
    more = "" if knots.logged else ", or with velocities that agree with its positions"
    message = (
        f"has rows too far apart to fix its speed: they are {spacing:.3g} s apart, {why}. "
        f"Export the program at {rate} Hz or more with no rows lost or repeated{more}."
    )
    return Weakness(excess, "coarse", message)


def _cause(noise: Noise, stake: Stake) -> str:
    if noise.size < 0.5 * noise.step:
        return f"positions rounded to {stake.shown(noise.step)}"
    source = (
        " (it grows with the speed, as from uneven time stamps)"
        if noise.size > 1.5 * noise.rows.min()
        else ""
    )
    return f"noise of about {stake.shown(noise.size)}{source}"


def _smoother(trajectory: Trajectory) -> str:
    if is_smoothed(trajectory):
        return CLEANER
    return f"Give program.trajectory as {{file: {trajectory.source.name}, smooth: auto}}."


def _stakes(arm: StudiedArm, trajectory: Trajectory) -> list[Stake]:
    """Return each joint's stake, the greatest over some of the program's poses."""
    study, robot = arm.study, arm.robot
    assert study.program is not None
    rows = np.linspace(0, len(trajectory.times) - 1, POSES).astype(int)
    q = arm.coupled(trajectory.positions[rows])
    inertias = np.einsum("ji,njk,ki->ni", arm.coupling, robot.mass_matrix(q), arm.coupling).max(axis=0)
    stakes = [Stake(name, 0.0) for name in robot.joint_names]
    for name, j, lever, inertia in zip(arm.driven, arm.columns, _levers(arm, q), inertias, strict=True):
        axis, inertia = arm.axes[name], max(inertia, 1e-12)
        delay, rates, bearable = 0.0, [math.inf], math.inf
        if max(study.categories) > 0:
            bearable = TORQUE * axis.drive_torque / inertia
        if study.program.keep_out or study.safeguards:
            delay = study.reaction_time + arm.closing_time + study.step
            if 0 in study.categories and axis.brake and axis.brake.torque:
                rates.append(axis.brake.torque / inertia)
            if max(study.categories) > 0:
                delay += (axis.ramp_time or 0.0) / 2
                rates += [axis.deceleration, axis.drive_torque / inertia]
        stakes[j] = Stake(name, lever, axis.prismatic, delay, min(rates), bearable)
    return stakes


def _levers(arm: StudiedArm, q: Array) -> list[float]:
    """Return how far each driven joint carries the tool or any link, for each rad or m; 0 for a gripper's."""
    step, links = 1e-4, arm.robot.links
    poses = q + step * np.vstack([np.zeros(len(arm.coupling)), arm.coupling.T])[:, None]
    flat = poses.reshape(-1, q.shape[1])
    points = [arm.tool_point(flat)]
    placed = arm.robot.link_poses([link.name for link in links], flat, base=UPRIGHT)
    for link, (origin, R) in zip(links, placed, strict=True):
        points += [origin, origin + R @ link.center]
    places = np.reshape(points, (len(points), *poses.shape[:2], 3))
    levers = np.linalg.norm(places[:, 1:] - places[:, :1], axis=-1).max(axis=-1) / step
    carried = np.array([link.mass for link in links]) @ (levers[2::2] > 1e-6)
    return [
        max(float(lever), SHORTEST_LEVER) if name in arm.chain or mass > GRIPPER_MASS else 0.0
        for name, lever, mass in zip(arm.driven, levers.max(axis=0), carried, strict=True)
    ]
