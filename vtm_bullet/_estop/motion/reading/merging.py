"""From rows that each give some of the joints to rows that give them all."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...._common.errors import listed
from ...._common.values import Array
from ...._formats.table_rows import Indices
from .repeats import SHORT, in_order
from .request import Request, counted
from .samples import Mask, Samples
from .wraps import unwrapped

# A joint whose readings on both sides of a gap are this close has stood still in it [rad, or m].
UNMOVED = 5e-4
# Rows that lack a joint are left out while they are under this share of all. Beyond it, the joint is interpolated.
RARE = 0.2


@dataclass(frozen=True, eq=False)
class JointGroup:
    """The m joints, by their places in the request, that the same K `rows` give: `position` is (K, m)."""

    joints: list[int]
    rows: Indices
    time: Array
    position: Array
    needed: bool


def merged(samples: Samples, time: Array, request: Request) -> tuple[Indices, Array, Array | None]:
    """Return which rows set the clock, and the positions and velocities at their `time`; NaN for a joint with none."""
    groups = _groups(samples, time, request)
    # The joints that are read most often while they move are left as they are.
    base = max(groups, key=lambda g: (g.needed, np.ptp(g.position, axis=0).max() > UNMOVED, len(g.rows)))
    keep = np.ones(len(base.rows), bool)
    for group in groups:
        if group is not base and group.needed:
            keep &= _usable(group, base, samples, request)
    if not keep.any():
        raise request.error(
            samples.header, "the joints are never given at the same time. Record them on one clock."
        )
    if not keep.all():
        first = samples.lines[base.rows[keep.argmin()]]
        request.note(f"left out {counted(int((~keep).sum()))} without all the joints, from line {first}.")
    rows = base.rows[keep]
    position = np.full((len(rows), len(request.joints)), np.nan)
    velocity = None if samples.velocity is None else position.copy()
    for group in groups:
        names = [request.joints[j].name for j in group.joints]
        found = _matches(group.time, time[rows])
        if (found < 0).any() and np.ptp(group.position, axis=0).any():
            request.note(
                f"interpolated {listed(names)} in {counted(int((found < 0).sum()))} of the other joints."
            )
        for k, j in enumerate(group.joints):
            position[:, j] = _at(time[rows], found, group.time, group.position[:, k])
            if velocity is not None and samples.velocity is not None:
                v = samples.velocity[group.rows, j]
                if not (lacking := np.isnan(v)).any():
                    velocity[:, j] = _at(time[rows], found, group.time, v)
                elif not lacking.all():
                    line = samples.lines[group.rows[lacking.argmax()]]
                    request.note(f"the velocity of {names[k]} is not used, since line {line} has none.")
    return rows, position, None if velocity is None or np.isnan(velocity).all() else velocity


def _groups(samples: Samples, time: Array, request: Request) -> list[JointGroup]:
    given = ~np.isnan(samples.position)
    if (wrong := np.flatnonzero(given.any(axis=1) & np.isnan(time))).size:
        raise request.error(samples.lines[wrong[0]], "the time is empty. Give it, or delete the row.")
    alike = defaultdict(list)
    for j, joint in enumerate(request.joints):
        if given[:, j].any():
            alike[given[:, j].tobytes()].append(j)
        elif request.must_find(joint):
            raise request.error(samples.header, f"no row gives a position of {joint.name}. Record it.")
    if not alike:
        raise request.error(samples.header, "no row gives a joint's position. Record them.")
    if others := int((~given.any(axis=1)).sum()):
        request.note(f"{counted(others)} of {len(time):,} give none of the joints.")
    groups = []
    for joints in alike.values():
        rows = np.flatnonzero(given[:, joints[0]])
        q = samples.position[rows[:, None], joints]
        kept = in_order(time[rows], q, samples.lines[rows], samples.streamed, request)
        rows, q = rows[kept], q[kept]
        for k, j in enumerate(joints):
            q[:, k] = unwrapped(time[rows], q[:, k], samples.lines[rows], request.joints[j], request)
        needed = any(request.joints[j].name in request.needed for j in joints)
        groups.append(JointGroup(joints, rows, time[rows], q, needed))
    return groups


def _usable(group: JointGroup, base: JointGroup, samples: Samples, request: Request) -> Mask:
    """Return the rows of `base` to keep for the sake of `group`, refusing a gap in which it would be guessed."""
    lacking = _matches(group.time, base.time) < 0
    after = np.searchsorted(group.time, base.time)
    outside = lacking & ((after == 0) | (after == len(group.time)))
    ends = np.concatenate(
        [[min(base.time[0], group.time[0])], group.time, [max(base.time[-1], group.time[-1])]]
    )
    long = np.diff(ends)[after] > SHORT
    moves = np.pad(np.abs(np.diff(group.position, axis=0)).max(axis=1) > UNMOVED, 1)[after]
    unknown = lacking & long & moves
    if np.ptp(group.position, axis=0).max() <= UNMOVED:
        outside[:] = False
    # Rows beyond the group's ends can go only if they hold no motion to speak of.
    for side in (outside & long & (after == 0), outside & long & (after > 0)):
        if side.any() and np.ptp(base.position[side], axis=0).max() > UNMOVED:
            unknown |= side
    name = request.joints[group.joints[0]].name
    if unknown.any():
        k = unknown.argmax()
        problem = (
            f"{name} is empty here, and for {np.diff(ends)[after[k]]:.3g} s in all, while the arm moves."
        )
        raise request.error(
            samples.lines[base.rows[k]], f"{problem} Give it every {SHORT:g} s or more often."
        )
    # Nor may the group move on where the base has no rows.
    slot = np.searchsorted(base.time, group.time)
    spans = np.diff(
        base.time, prepend=min(base.time[0], group.time[0]), append=max(base.time[-1], group.time[-1])
    )
    alone = (_matches(base.time, group.time) < 0) & (spans[slot] > SHORT)
    if (
        wrong := np.flatnonzero(alone[1:] & (np.abs(np.diff(group.position, axis=0)).max(axis=1) > UNMOVED))
    ).size:
        other, k = request.joints[base.joints[0]].name, wrong[0] + 1
        problem = f"{other} is empty here, and for {spans[slot[k]]:.3g} s in all, while {name} moves."
        raise request.error(
            samples.lines[group.rows[k]], f"{problem} Give it every {SHORT:g} s or more often."
        )
    return np.asarray(~(outside | (lacking & ~long & (lacking.mean() < RARE))))


def _matches(time: Array, wanted: Array) -> Indices:
    """Return the place in `time` of each wanted time, or -1."""
    found = np.searchsorted(time, wanted).clip(max=len(time) - 1)
    return np.where(time[found] == wanted, found, -1)


def _at(wanted: Array, found: Indices, time: Array, values: Array) -> Array:
    """Return the values at the wanted times: as read where `found`, and else on a curve that never overshoots."""
    result = values[found]
    if len(time) > 1 and (found < 0).any():
        from scipy.interpolate import PchipInterpolator  # Slow to import.

        result[found < 0] = PchipInterpolator(time, values)(wanted[found < 0].clip(time[0], time[-1]))
    return result
