"""What is compiled into a fast sweep: a tree's shape and inertia. All else is read from each row."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...._common.values import Array
from ...._lanes.assembly import Fields
from ...._lanes.tracing import least, most
from ...._model.lumping import Frame
from ...._model.model import robot_of
from ...._model.parts import IDENTITY
from ...._physics.dynamics import BASE_Q, BASE_V, body_axes, dynamics, kinematics
from ...._physics.joint_laws import LAW_PARAMETERS, passive_torque
from ...._physics.tree import Tree, interpreted
from ...._physics.vectors import ZERO, Axes, add, cross, dot, get, rotate
from ...._scenario.scenario import Scenario, equipped_robot, tool_link

# Files give right angles as 1.57079633. Within this of 0 or ±1, a rotation's entry is taken as exact.
SQUARE = 5e-9
UPRIGHT = (*ZERO, 0.0, 0.0, 0.0, 1.0)
# A ramp goes from 0 at its start to 1 at its end; a step has the slope 0.
START, END, SLOPE = range(3)


@dataclass(frozen=True)
class CompiledArm:
    """A fixed-base tree. Its last body is the payload, on a sliding joint that stays at zero."""

    tree: Tree
    tool_body: int
    point_payload: bool
    drive_ramps: int
    curve_corners: int
    balancers: tuple[tuple[int, int], ...]  # each one's joint, and how many points it has

    @classmethod
    def of(cls, scenario: Scenario, *, drive_ramps: int, curve_corners: int) -> CompiledArm:
        """Return the part of a scenario that is compiled."""
        robot, payload = robot_of(scenario.model), scenario.payload
        tool = robot.frame(tool_link(scenario))
        tree = _with_payload(robot.tree(), robot.frame(payload.link) if payload else tool)
        curves = tuple(
            (j, len(positions)) for j, (positions, _) in equipped_robot(scenario).balancers.items()
        )
        return cls(
            tree, tool.body, not (payload and np.any(payload.inertia)), drive_ramps, curve_corners, curves
        )

    @property
    def n(self) -> int:
        """The number of joints."""
        return len(self.tree.parent) - 2

    @property
    def key(self) -> str:
        """Text that differs whenever the code would."""
        tree = [np.asarray(value).tolist() for value in vars(self.tree).values()]
        return repr(
            (tree, self.tool_body, self.point_payload, self.drive_ramps, self.curve_corners, self.balancers)
        )

    @property
    def masses(self) -> Fields:
        """The fields of a row that `evaluate` reads, but for the tool point. Gravity is in the root link's axes."""
        return {
            "payload_mass": (),
            **dict.fromkeys(("gravity", "payload_center"), (3,)),
            **dict.fromkeys(("payload_moments", "payload_products"), (0 if self.point_payload else 3,)),
            **dict.fromkeys(("rotor_inertia", *LAW_PARAMETERS), (self.n,)),
            # The points' positions; and the first torque, then the slope up to each further point.
            **{f"balancer{j}": (2, count) for j, count in self.balancers},
        }

    @property
    def inputs(self) -> Fields:
        """The fields of a row that describe the stop."""
        n, ramps = self.n, self.drive_ramps
        return {
            **self.masses,
            **dict.fromkeys(("duration", "tolerance"), ()),
            "tool_point": (3,),
            **dict.fromkeys(("start", "lower", "upper", "torque", "holding_torque", "first_drive"), (n,)),
            # Until then a drive keeps the joint at rest, whatever that takes.
            "held_until": (n,),
            "brake_ramp": (n, 3),
            "drive_ramp": (n, ramps, 3),
            "drive_change": (n, ramps),
            # From each corner's speed on, the share of `torque` is a line in the speed. Below all it is 1.
            "curve_corner": (n, self.curve_corners),
            "curve_line": (n, self.curve_corners, 2),
        }

    def evaluate(self, m: Any) -> None:
        """Fill `M`, `bias` (less the joints' own torque), `tool` and `tool_velocity` at `stage_q` and `stage_v`.

        Where one joint carries all others, the work is done in the axes that its body has at that instant.
        That joint's angle then enters through gravity alone, which saves a third of the arithmetic.
        """
        s, q, v = interpreted(self.tree), [*UPRIGHT, *m.stage_q, 0.0], [*ZERO, *ZERO, *m.stage_v, 0.0]
        axes: Axes = IDENTITY
        if self.tree.parent.count(0) == 1 and self.tool_body and not self.tree.prismatic[1]:
            kinematics(s, q, v)
            axes, q[BASE_Q], s.mount[1] = body_axes(s, 1), 0.0, ZERO
            s.mount_x[1], s.mount_y[1], s.mount_z[1] = IDENTITY
        s.gravity[:], s.rotor[1:-1] = [dot(axis, m.gravity) for axis in axes], m.rotor_inertia
        s.mass[-1], s.center[-1] = m.payload_mass, m.payload_center
        if not self.point_payload:
            s.moments[-1], s.products[-1] = m.payload_moments, m.payload_products
        kinematics(s, q, v)
        b = self.tool_body
        tool = add(get(s.origin, b), rotate(body_axes(s, b), m.tool_point))
        m.tool, m.tool_velocity = rotate(axes, tool), add(get(s.linear, b), cross(get(s.angular, b), tool))
        dynamics(s)
        lower = np.tril_indices(self.n)
        m.M[lower] = s.M[BASE_V:, BASE_V:][lower]
        m.bias = s.bias[BASE_V:-1] - passive_torque(m, ..., m.stage_q, m.stage_v)
        for j, _ in self.balancers:
            positions, (torque, *slopes) = getattr(m, f"balancer{j}")
            for (low, high), slope in zip(pairwise(positions), slopes, strict=True):
                torque = torque + slope * (least(most(m.stage_q[j], low), high) - low)
            m.bias[j] = m.bias[j] - torque


def _with_payload(tree: Tree, frame: Frame) -> Tree:
    def extended(table: Array, last: Any = 0.0) -> Array:
        return np.concatenate([table, np.broadcast_to(last, table[:1].shape)])

    return replace(
        tree,
        parent=(*tree.parent, frame.body),
        prismatic=(*tree.prismatic, True),
        mount=extended(tree.mount, frame.position),
        mount_rotation=_squared_up(extended(tree.mount_rotation, frame.rotation)),
        mass=extended(tree.mass),
        center=extended(tree.center),
        inertia=extended(tree.inertia),
        rotor=extended(np.zeros_like(tree.rotor)),
    )


def _squared_up(rotations: Array) -> Array:
    """Return rotations (k, 3, 3) with exact zeros and ones, which cost no arithmetic."""
    nearest = np.round(rotations)
    square = (np.abs(rotations - nearest) < SQUARE).all(axis=(1, 2), keepdims=True)
    return np.where(square, nearest, rotations)
