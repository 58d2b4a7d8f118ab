"""One stop, and the ordinary scenario that simulates it. Time 0 is the stop signal."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..._common.values import Array
from ..._model.drives import Track
from ..._model.parts import Joint
from ..._model.switches import Brake
from ..._scenario.scenario import Scenario
from ..motion.trajectory import Trajectory
from ..study.arm import StudiedArm
from ..study.forms import Form

# Knots this far apart [s] follow a program's spline to about a microradian.
KNOT_SPACING = 0.01
# Static friction may hold a joint back if the drives act no longer than this [s]. Over more, the lag would count.
BRIEF = 0.025
# A limit that no stop reaches [rad, or m].
FAR = 1e4
# A joint that the drives bring to a limit has this much room beyond it [rad, or m].
HAIR = 1e-6


@dataclass(frozen=True, eq=False)
class Steady:
    """The arm passes the pose `q` (n,) at the constant speeds `v` (n,)."""

    q: Array
    v: Array

    def at(self, time: Array) -> tuple[Array, Array, Array]:
        """Return position, velocity and acceleration (K, n) at the times (K,), had there been no stop."""
        v = np.broadcast_to(self.v, (len(time), len(self.v)))
        return self.q + v * time[:, None], v, np.zeros_like(v)


@dataclass(frozen=True, eq=False)
class Along:
    """The arm runs a program, and is `trigger` [s] into it."""

    trajectory: Trajectory
    trigger: float

    def at(self, time: Array) -> tuple[Array, Array, Array]:
        """Return position, velocity and acceleration (K, n) at the times (K,), had there been no stop."""
        return self.trajectory.at(self.trigger + time)


@dataclass(frozen=True, eq=False, kw_only=True)
class StopCase:
    """A stop to try.

    Attributes:
        id: Its name in reports, and for export.
        load: The share of the payload.
        forms: For a program: the payload's shapes at the trigger.
        failed_brake: The joint whose brake gives no torque.
        joint: For the table: the axis that moves, in `direction` (1 or -1), at its shares of `speed` and
            `extension`.
        backed: For the table: how far before its pose the axis starts, to have room; None in a user's pose.
        ramp: In categories 1 and 2, how long the drives take to stop [s]; infinite if they cannot.
        lead: How long they follow the program before that, where it comes to rest sooner [s].
        changes: For a search: the inputs that differ from the study's, by dotted key.
        varied: For a program: the number of those inputs, or 0.
    """

    id: str = ""
    category: int
    motion: Steady | Along
    load: float = 1.0
    forms: tuple[Form, ...] = ()
    failed_brake: str | None = None
    joint: str | None = None
    speed: float | None = None
    extension: float | None = None
    direction: int | None = None
    backed: float | None = None
    ramp: float = 0.0
    lead: float = 0.0
    changes: Mapping[str, object] = field(default_factory=dict)
    varied: int = 0


def lifted(arm: StudiedArm, joints: Collection[str]) -> dict[str, object]:
    """Return the changes that let these driven joints, and those that follow them, run on past their limits."""
    moved = arm.coupling[:, [name in joints for name in arm.driven]]
    limited = (j for j, moves in zip(arm.robot.movable, moved, strict=True) if moves.any() and is_limited(j))
    return {f"joints.{joint.name}.limits": (-FAR, FAR) for joint in limited}


def is_limited(joint: Joint) -> bool:
    """Return whether a stop could meet one of a joint's limits."""
    return min(-joint.lower, joint.upper) < FAR


def longest_ramp(arm: StudiedArm) -> float:
    """Return the longest ramp [s] that leaves time within the study's duration to see the brakes hold."""
    study = arm.study
    return study.duration - study.reaction_time - arm.closing_time - 5 * study.step


def ramp_state(
    arm: StudiedArm, motion: Steady | Along, ramp: float, share: Array, lead: float = 0.0
) -> tuple[Array, Array, Array]:
    """Return q(s), dq/ds and d²q/ds² (K, n) at the shares u (K,) of a ramp of length T.

    The path stays the same, and the program's clock s slows evenly:  s = t_r + lead + T (u − u²/2),  ṡ = 1 − u.
    """
    q, v, a = motion.at(arm.study.reaction_time + lead + ramp * (share - share**2 / 2))
    return arm.coupled(q), arm.moved(v), arm.moved(a)


def scenario_of(arm: StudiedArm, stop: StopCase) -> Scenario:
    """Return the stop as a scenario, whose switches bear their joints' names."""
    arm = arm.with_values(stop.changes)
    study = arm.study
    ramp = min(stop.ramp, longest_ramp(arm))
    times, q, v = reference_of(arm, stop, ramp)
    braking = study.reaction_time + stop.lead + ramp
    power = {0: braking, 1: braking + arm.closing_time, 2: None}[stop.category]
    # A ramp that was found keeps within the drives' limits, and feed-forward alone follows it to rounding
    # error. Feedback would leave a tail of integration error, which is not the arm's.
    overloaded = math.isinf(stop.ramp)
    # One knot holds a joint that stands still, and is much cheaper to set up.
    knots = np.where(v.any(axis=0) | np.ptp(q, axis=0).astype(bool), len(times), 1)
    rubs = any(axis.given.friction for axis in arm.axes.values())
    drives = {
        name: Track(
            times[: knots[j]].tolist(),
            q[: knots[j], j].tolist(),
            velocities=v[: knots[j], j].tolist(),
            until=power,
            torque_limit=arm.axes[name].drive_torque if overloaded else None,
            bandwidth=Track.bandwidth if overloaded else 0.0,
            breakaway=bool(rubs and not overloaded and (stop.category == 2 or times[-1] > BRIEF)),
        )
        for name, j in zip(arm.driven, arm.columns, strict=True)
        if power != 0
    }
    brakes = {
        name: replace(brake, torque=0.0, holding_torque=None) if name == stop.failed_brake else brake
        for name, brake in arm.brakes.items()
    }
    locks = {name: Brake(name, engaged=True) for name, axis in study.joints.items() if axis.rigid}
    return replace(
        arm.loaded(stop.load),
        q=q[0],
        v=v[0],
        switches=brakes | locks,
        commands=[(braking, "engage", name) for name in brakes if stop.category < 2],
        drives=drives,
        limits={**arm.at_rest.limits, **_eased_limits(arm, q)},
        description=f"Stop {stop.id}, in category {stop.category}. The stop signal comes at time 0.",
    )


def _eased_limits(arm: StudiedArm, q: Array) -> dict[str, tuple[float, float]]:
    """Return limits a hair wider for the joints that can move, and touch theirs in the poses (K, n).

    Else a joint could lean on its limit with no event, and the limit would do the work of its brake.
    """
    lower, upper = arm.limits
    touching = (np.minimum(q - lower, upper - q).min(axis=0) < HAIR / 2) & arm.coupling.any(axis=1)
    return {arm.robot.joint_names[j]: (lower[j] - HAIR, upper[j] + HAIR) for j in touching.nonzero()[0]}


def power_cut(arm: StudiedArm) -> Scenario:
    """Return category 0 from the instant at which the drives lose power, for callers that set many starts."""
    still = Steady(arm.at_rest.q, arm.at_rest.v)
    scenario = scenario_of(arm, StopCase(category=0, motion=still, changes={"reaction_time": 0.0}))
    return replace(scenario, limits=arm.at_rest.limits)


def reference_of(arm: StudiedArm, stop: StopCase, ramp: float) -> tuple[Array, Array, Array]:
    """Return the knots that the drives follow: times (K,), positions and speeds (K, n)."""

    def shares(span: float) -> Array:
        # A steady motion and its ramp are polynomials, which one cubic piece holds exactly.
        pieces = 1 if isinstance(stop.motion, Steady) else math.ceil(span / KNOT_SPACING)
        return np.arange(pieces + 1) / pieces if span else np.zeros(1)

    reaction = arm.study.reaction_time + stop.lead
    before, u = reaction * shares(reaction), shares(ramp)[1:]
    q, v, _ = stop.motion.at(np.concatenate([before, reaction + ramp * (u - u**2 / 2)]))
    times, rate = np.concatenate([before, reaction + ramp * u]), np.concatenate([np.ones(len(before)), 1 - u])
    q, v = arm.coupled(q), arm.moved(v) * rate[:, None]
    # A spline may overshoot a limit that its samples only touch.
    q[0] = np.clip(q[0], *arm.limits)
    return times, q, v + 0.0
