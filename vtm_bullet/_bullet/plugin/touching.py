"""Reads PyBullet's contacts for `_mechanism/contacts.py`, and moves the free bodies that ours push."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ..._common.errors import listed, warn
from ..._common.values import Array
from ..._mechanism.conditions import Pressed
from ..._mechanism.contacts import Touches
from ..._mechanism.mechanism import Mechanism
from ..._physics.contacts import FIRST_PARTNER, PARTNER, TOUCH
from ..._physics.rows import WORLD
from ..._physics.vectors import ZERO, Vec, add, cross, quaternion_axes, scale, sub
from ..._physics.workspace import MAX_PARTNERS, MAX_TOUCHES
from ..bodies import body_ids
from ..quiet import p
from .members import Member
from .state import compose

# What PyBullet takes for a link with no contact stiffness and damping of its own, and its highest friction.
_RIGID, _LEAST_DAMPING, _MOST_FRICTION = 1e18, 0.1, 10.0
_ROUND = (p.GEOM_SPHERE, p.GEOM_CAPSULE, p.GEOM_CYLINDER)
# Pushed out of the floor, a foot hovers for a while. It is looked for this many steps later, and this far off [m].
_RECENT, _HOVER = 64, 0.02
_ANY_LINK = -2
_NO_PARTNERS = np.zeros((0, PARTNER))
_WRONG = "PyBullet's own forces stand there, and they know nothing of rotors, payloads, springs or jumps."

Contact = tuple[Any, ...]  # As `getContactPoints` gives it.


class Touching:
    """The `Surroundings` of a mechanism in PyBullet.

    Args:
        ties: Gives the user's constraints on the members.
        taken: Gives the bodies that any controller has.
        write: Puts the mechanism's state into PyBullet.
    """

    def __init__(
        self,
        members: Sequence[Member],
        mechanism: Mechanism,
        ties: Callable[[], list[int]],
        taken: Callable[[], Collection[int]],
        write: Callable[[], None],
    ) -> None:
        self._client, self._ties, self._taken, self._s = members[0].client, ties, taken, mechanism.s
        self._bodies = {member.body for member in members}
        links = [(member.body, index) for member in members for index in member.reading.link_indices]
        self._names = dict(zip(links, mechanism.robot.link_names, strict=True))
        self._ours = {link: mechanism.robot.frame(name).body for link, name in self._names.items()}
        self._write = write
        self.forget()

    def forget(self) -> None:
        """Start a run, with no contacts behind it."""
        self.substeps = 1
        self.recent: deque[Sequence[Contact]] = deque(maxlen=_RECENT)  # Of the last whole steps.
        self.latest: Sequence[Contact] = ()
        self._whole: Sequence[Contact] | None = None
        self._used: list[Contact] = []
        self._partners: dict[int, Any] = {}  # By id: the pose and the twist that PyBullet has.

    def look(self, *, closely: bool) -> bool:
        """After a step, return whether a contact presses on our bodies; or, `closely`, whether one might."""
        if closely:
            self._whole = whole = p.getContactPoints(physicsClientId=self._client)
            self.latest = [each for each in whole if each[1] in self._bodies or each[2] in self._bodies]
            return bool(self.latest)
        (body,) = self._bodies  # Several are always looked at closely.
        self._whole, self.latest = None, p.getContactPoints(body, -1, _ANY_LINK, _ANY_LINK, self._client)
        return bool(self.latest) and any(contact[9] > 0 for contact in self.latest)

    def pressed(self) -> Pressed | None:
        """See `Conditions.pressed`."""
        if not self.recent:
            return None
        name = self._names.get
        pairs = [(name((x[1], x[3]), ""), name((x[2], x[4]), "")) for x in self.recent[-1] if x[9] > 0]
        return pairs + [(b, a) for a, b in pairs]

    def of_step(self) -> Touches | None:
        if self.substeps > 1:
            warn(
                f"With numSubSteps, PyBullet reports only part of a step's contacts. {_WRONG} Set numSubSteps=0, and "
                "shorten the step with setTimeStep."
            )
            return None
        # Asked for one body's, PyBullet turns some contacts round, but not their friction.
        whole, self._whole = self._whole, None
        return self._read(whole or p.getContactPoints(physicsClientId=self._client), self._s.step)

    def of_now(self) -> Touches | None:
        p.performCollisionDetection(self._client)
        touches = self._read(p.getContactPoints(physicsClientId=self._client), 0.0)
        return touches if touches and len(touches.points) else None

    def lifted(self) -> Array:
        pressed = {each[1:5] for step in self.recent for each in step if each[9] > 0}
        for each in self.latest:
            if each[9] > 0:
                pressed -= {each[1:5], (each[2], each[1], each[4], each[3])}
        if not pressed:
            return np.zeros((0, TOUCH))
        self._write()
        near, present = [], set(body_ids(self._client))
        for a, b, link, other in sorted(pressed):
            if {a, b} <= present:
                near += p.getClosestPoints(a, b, _HOVER, link, other, physicsClientId=self._client)
        step = self._partners, self._used
        touches = self._read(near, 0.0)
        self._partners, self._used = step
        points = touches.points if touches else np.zeros((0, TOUCH))
        return np.asarray(points[(points[:, :2] >= WORLD).all(axis=1)])

    def note_jump(self) -> None:
        if ties := self._ties():
            warn(
                f"Constraint {listed([*map(str, ties)])} from createConstraint takes no part in a jump, so the event's "
                "impulse and energy are wrong, and the constraint slips. Use a Clamp, a Pin or a Clutch in its place."
            )

    def radii(self) -> Array:
        sides = ((x[1 + k], x[3 + k], x[5 + k], x[7]) for x in self._used for k in (0, 1))
        return np.reshape([self._radius(*side) if side[:2] in self._ours else 0.0 for side in sides], (-1, 2))

    def move_partners(self, twists: Array, elapsed: float) -> None:
        for (body, (center, turn, before)), twist in zip(self._partners.items(), twists, strict=True):
            move = elapsed * (twist - before)
            if (angle := float(np.linalg.norm(move[3:]))) > 0:
                turn = compose((*move[3:] / angle * np.sin(angle / 2), np.cos(angle / 2)), turn)
            p.resetBasePositionAndOrientation(body, (center + move[:3]).tolist(), turn, self._client)
            p.resetBaseVelocity(body, twist[:3].tolist(), twist[3:].tolist(), self._client)

    def _read(self, contacts: Sequence[Contact], elapsed: float) -> Touches | None:
        """Return the contacts of our bodies, and of the partners that they push, however indirectly."""
        self._partners, self._used = {}, []
        sides: dict[tuple[int, int], tuple[int, Any, Any]] = {}
        reached, known = set(self._bodies), 0
        while known < len(reached):
            known = len(reached)
            self._used = [each for each in contacts if each[1] in reached or each[2] in reached]
            for each in self._used:
                for link in ((each[1], each[3]), (each[2], each[4])):
                    if link not in sides:
                        sides[link] = self._side(*link)
            reached.update(self._partners)
        if len(self._used) > MAX_TOUCHES or len(self._partners) > MAX_PARTNERS:
            warn(
                f"The bodies touch at over {MAX_TOUCHES} points, or push over {MAX_PARTNERS} others. {_WRONG}"
            )
            return None
        numbers: list[float] = []
        for _, body, other, link, other_link, point, _, n, gap, normal, first, u, second, w in self._used:
            # PyBullet shows an anisotropic friction only by scaling these directions.
            if elapsed and normal > 0 and not 1.999 < math.hypot(*u, *w) ** 2 < 2.001:
                warn(f"Body {body} or {other} has anisotropic friction, which cannot be read back. {_WRONG}")
                return None
            (a, one, moves), (b, two, other_moves) = sides[body, link], sides[other, other_link]
            soft = _softness(one, two) if one[9] > 0 or two[9] > 0 else (0.0, 0.0)
            surface = (
                sub(_velocity(other_moves, point), _velocity(moves, point)) if moves or other_moves else ZERO
            )
            numbers += (
                *(a, b, *point, *n, gap),
                normal * n[0] + first * u[0] + second * w[0],
                normal * n[1] + first * u[1] + second * w[1],
                normal * n[2] + first * u[2] + second * w[2],
                *(min(one[1] * two[1], _MOST_FRICTION), one[5] * two[5], *soft, *surface, 0.0),
            )
        partners = [self._partner(body, sides[body, -1][1], elapsed) for body in self._partners]
        return Touches(np.array(numbers).reshape(-1, TOUCH), np.array(partners) if partners else _NO_PARTNERS)

    def _side(self, body: int, link: int) -> tuple[int, Any, Any]:
        """Return who a link is to the solver, its dynamics, and its centre and twist if it moves as the world."""
        client = self._client
        dynamics = p.getDynamicsInfo(body, link, client)
        if (body, link) in self._ours:
            return self._ours[body, link], dynamics, None
        if link >= 0:
            state = p.getLinkState(body, link, 1, 1, client)
            center, twist = state[0], state[6:8]
        else:
            twist = p.getBaseVelocity(body, client)
            if not dynamics[0] and twist == (ZERO, ZERO):
                return WORLD, dynamics, None
            center, turn = p.getBasePositionAndOrientation(body, client)
            if dynamics[0] and not p.getNumJoints(body, client) and body not in self._taken():
                self._partners[body] = np.array(center), turn, np.concatenate(twist)
                return FIRST_PARTNER + 1 - len(self._partners), dynamics, None
        if self._yields(body, link):
            warn(
                f"Body {body} has joints or a controller of its own, so its contact with ours is solved as if it did "
                "not yield, and momentum is not kept there. Give it to the same controller with add_body."
            )
        return WORLD, dynamics, (center, *twist)

    def _yields(self, body: int, link: int) -> bool:
        while link >= 0:
            info = p.getJointInfo(body, link, self._client)
            if info[2] != p.JOINT_FIXED:
                return True
            link = info[16]
        return bool(p.getDynamicsInfo(body, -1, self._client)[0])

    def _partner(self, body: int, dynamics: Any, elapsed: float) -> list[float]:
        center, turn, twist = self._partners[body]
        axes = zip(quaternion_axes(*turn), dynamics[2], strict=True)
        scaled = (x for axis, moment in axes for x in scale(axis, moment**-0.5 if moment else 0.0))
        return [*center - elapsed * twist[:3], dynamics[0] ** -0.5, *scaled, *twist, *ZERO, *ZERO]

    def _radius(self, body: int, link: int, point: Vec, normal: Vec) -> float:
        """Return the radius of the round shape that a point rolls on, or 0 for a corner or a face."""
        client = self._client
        for _, _, kind, size, _, position, turn in p.getCollisionShapeData(body, link, client):
            if kind not in _ROUND:
                continue
            pose = (
                p.getBasePositionAndOrientation(body, client)
                if link < 0
                else p.getLinkState(body, link, 0, 0, client)
            )
            center, turn = p.multiplyTransforms(*pose[:2], position, turn)
            away, radius = np.subtract(point, center), size[0 if kind == p.GEOM_SPHERE else 1]
            axis = np.array(quaternion_axes(*turn)[2]) * (kind != p.GEOM_SPHERE)
            away -= np.clip(away @ axis, -size[0] / 2, size[0] / 2) * axis
            on_side = kind != p.GEOM_CYLINDER or abs(axis @ normal) < 0.5
            if on_side and abs(abs(away @ normal) - radius) < 0.5 * radius:
                return float(radius)
        return 0.0


def _velocity(moves: Any, point: Vec) -> Vec:
    return add(moves[1], cross(moves[2], sub(point, moves[0]))) if moves else ZERO


def _softness(one: Any, two: Any) -> tuple[float, float]:
    """Return the stiffness and the damping of a contact between two links, from their dynamics."""
    give = sum(1 / (each[9] if each[9] > 0 else _RIGID) for each in (one, two))
    return 1 / give, sum(each[8] if each[9] > 0 else _LEAST_DAMPING for each in (one, two))
