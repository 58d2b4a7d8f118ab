"""Traced code for one round: a Dormand–Prince step for each stop, cut short at its first event.

Speeds, reactions and the tool's velocity become polynomials in the share θ of the step. Every zero of a
speed is an event, so within a step no joint turns back: travel and limits are checked at its end alone.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...._lanes.assembly import Block, Fields
from ...._lanes.tracing import either, least, most, polynomial, where
from . import braking, guarding
from .arm import CompiledArm
from .braking import BOUNDLESS, MAX_PIVOTS, is_held

RUNNING, REST, MOVING, LIMIT, HANDED_OVER = range(5)

STAGES = 7
FIRST_STEP = 0.03
# No joint turns further in a step [rad], so that the stages cannot miss a swing in a load.
MAX_TURN = 0.5
# Beyond a stop the polynomials mean nothing, so a step ends at this multiple of the time forecast for it.
OVERSHOOT = 2.0
# A stiff or chattering stop that takes more rounds is left to the general path.
MAX_ROUNDS = 20_000
GAUSS_NODES = 8
OVER_A_CORNER = 1e-5  # s


def row_fields(arm: CompiledArm) -> Fields:
    """Return what a lane keeps of its stop. All that is not an input, `q`, `v` or `direction` starts at 0."""
    summaries = ("joint_stop_time", "joint_travel", "peak_torque", "absorbed")
    return {
        "outcome": (),
        **arm.inputs,
        **dict.fromkeys(("q", "v", "direction", *summaries), (arm.n,)),
        **dict.fromkeys(("time", "proposal", "rounds", "tool_travel", "tool_displacement"), ()),
        "tool_start": (3,),
        # Where its pieces go among the trails, how many may, and how many there have been.
        **dict.fromkeys(("first_piece", "room", "pieces"), ()),
    }


def scratch_fields(n: int) -> Fields:
    """Return what a lane needs within a round."""
    return {
        "piece_place": (),
        "piece": (2 + 6 * n,),
        **braking.scratch(n),
        **guarding.scratch(n),
        **dict.fromkeys(("speeds", "accelerations", "reactions"), (STAGES, n)),
        "tool_velocities": (STAGES, 3),
        "speed_curve": (n, 5),
        "reaction_curve": (n, 4),
        "slack": (n,),
        "h": (),
    }


def schedule(arm: CompiledArm) -> list[Block]:
    """Return the blocks of one round."""
    evaluate = arm.evaluate
    blocks: list[Block] = [braking.begin, evaluate, braking.pivot, partial(_plan, arm)]
    for k in range(1, STAGES):
        blocks += [partial(_stage, k), evaluate, braking.accelerate]
    return [*blocks, _judge, guarding.advance, _summarise, _leave_piece, _move]


def _tableau() -> Any:
    from scipy.integrate import RK45  # Slow to import, and needed only to compile.

    return RK45


def _length(vector: Any) -> Any:
    return np.sqrt(sum(each * each for each in vector))


def _plan(arm: CompiledArm, m: Any) -> None:
    """End the stops that are over, and choose the others' step."""
    joints = range(len(m.q))
    still = ~either(~is_held(m, i) for i in joints)
    late = m.time >= m.duration
    outcome = where(still & (late | (m.time >= m.last_change)), REST, where(late, MOVING, RUNNING))
    m.outcome = where((m.pivots >= MAX_PIVOTS) | (m.rounds >= MAX_ROUNDS), HANDED_OVER, outcome)

    fresh = m.rounds <= 0.0
    m.proposal = where(fresh, FIRST_STEP, m.proposal)
    m.tool_start = np.array([where(fresh, *pair) for pair in zip(m.tool, m.tool_start, strict=True)])
    m.tool_displacement = _length(m.tool - m.tool_start)
    m.rounds = m.rounds + 1.0
    for i in joints:
        m.slack[i] = braking.slip_slack(m, i)
        m.peak_torque[i] = most(m.peak_torque[i], abs(m.drive[i, 0] + m.reaction[i]))

    stopping = [-m.direction[i] * m.a[i] / (abs(m.v[i]) + guarding.SPEED_SLACK) for i in joints]
    pace = most(1.0 / m.proposal, most(*stopping) / OVERSHOOT, most(*abs(m.v)) / MAX_TURN)
    m.h = least(m.horizon - m.time, 1.0 / pace)
    for j, _ in arm.balancers:
        # The error's estimate holds for smooth forces, so the steps close in on each corner of the curve.
        ahead = ((point - m.q[j]) * m.direction[j] for point in getattr(m, f"balancer{j}")[0])
        way = least(*(where(each > 0.0, each, BOUNDLESS) for each in ahead))
        speed = (
            abs(m.v[j])
            + abs(m.a[j]) * least(m.h, way / (abs(m.v[j]) + guarding.SPEED_SLACK))
            + guarding.SPEED_SLACK
        )
        m.h = least(m.h, most(way / speed, OVER_A_CORNER))


def _keep(m: Any, k: int) -> None:
    m.speeds[k], m.accelerations[k] = m.stage_v, m.a
    m.reactions[k], m.tool_velocities[k] = m.reaction, m.tool_velocity


def _stage(k: int, m: Any) -> None:
    """Keep what stage k − 1 gave, and place stage k."""
    method = _tableau()
    weights, share = (method.A[k, :k], method.C[k]) if k < STAGES - 1 else (method.B, 1.0)
    _keep(m, k - 1)
    m.stage_q = m.q + (weights @ m.speeds[:k]) * m.h
    m.stage_v = m.v + (weights @ m.accelerations[:k]) * m.h
    m.stage_time = m.h * share


def _curve(stages: Any) -> Any:
    """Return the cubics in θ (count, 4) through a quantity's values at the stages (7, count)."""
    return stages.T @ (_tableau().P * np.arange(1, 5))


def _judge(m: Any) -> None:
    """Accept or refuse the step, and propose the next. A held joint's error is that of its impulse."""
    _keep(m, STAGES - 1)
    E = _tableau().E
    errors = [*E @ m.speeds]
    for i, (acceleration, reaction) in enumerate(zip(E @ m.accelerations, E @ m.reactions, strict=True)):
        errors.append(where(is_held(m, i), reaction / m.M[i, i], acceleration))
    error = _length(errors) * m.h / m.tolerance
    accepted = error <= 1.0
    root = np.sqrt(np.sqrt(np.sqrt(np.sqrt(error))))  # Cubed, it is close to the fifth root.
    fitting = m.h * least(5.0, most(0.2, 0.85 / (root * root * root)))
    # A step that something else kept short says little about a longer one.
    m.proposal = where(error < 0.01, most(m.proposal, fitting), fitting)

    m.speed_curve[:, 0] = m.v
    m.speed_curve[:, 1:] = (m.accelerations.T @ _tableau().P) * m.h
    m.reaction_curve = _curve(m.reactions)
    guarding.arm_guards(m, accepted & (m.outcome <= RUNNING))


def _summarise(m: Any) -> None:
    """Add the part of the step that is taken to the tool's path, the brakes' work and the peak torques."""
    taken = m.share > 0.0
    nodes, weights = np.polynomial.legendre.leggauss(GAUSS_NODES)
    velocity = _curve(m.tool_velocities).T
    path, work, peak = 0.0, 0.0, m.peak_torque
    for node, weight in zip([*(nodes + 1.0) / 2.0, 1.0], [*weights / 2.0, 0.0], strict=True):
        share = m.share * node
        v = polynomial(m.speed_curve.T, share)
        path += _length(polynomial(velocity, share)) * weight
        work += braking.brake_torque(m, share * m.h, v) * v * weight
        torque = polynomial(m.reaction_curve.T, share) + polynomial(m.drive.T, share * m.h)
        peak = list(map(most, peak, abs(torque)))
    m.tool_travel += where(taken, path * (m.share * m.h), 0.0)
    m.absorbed += [where(taken, each, 0.0) for each in m.direction * work * (m.share * m.h)]
    m.peak_torque = [where(taken, new, old) for new, old in zip(peak, m.peak_torque, strict=True)]


def _leave_piece(m: Any) -> None:
    """Write the part of the step that is taken as a piece of the stop's `Trails`."""
    taken, elapsed = m.share * m.h > 0.0, m.share * m.h
    m.piece_place = where(taken & (m.pieces < m.room), m.first_piece + m.pieces, -1.0)
    m.pieces = m.pieces + where(taken, 1.0, 0.0)
    terms, scale = [*m.q], elapsed
    for k, coefficients in enumerate(m.speed_curve.T, start=1):
        terms, scale = [*terms, *coefficients * (scale / k)], scale * m.share
    m.piece = [m.time, elapsed, *terms]


def _move(m: Any) -> None:
    """Go to the end of the part of the step that is taken."""
    taken = m.share > 0.0
    elapsed = m.share * m.h
    m.time = where(elapsed >= m.horizon - m.time, m.horizon, m.time + elapsed)
    for i, speed in enumerate(m.speed_curve):
        m.q[i] += where(taken, elapsed * polynomial(speed / np.arange(1, 6), m.share), 0.0)
        m.joint_travel[i] = most(m.joint_travel[i], abs(m.q[i] - m.start[i]))
        m.joint_stop_time[i] = where(taken & ~is_held(m, i), m.time, m.joint_stop_time[i])
        v = where(taken, polynomial(speed, m.share), m.v[i])
        onward = m.direction[i] * v > 0.0
        m.v[i], m.direction[i] = where(onward, v, 0.0), where(onward, m.direction[i], 0.0)
    beyond = either((q < low) | (q > high) for q, low, high in zip(m.q, m.lower, m.upper, strict=True))
    m.outcome = where(beyond, LIMIT, m.outcome)
