"""A scenario, or a user's functions, as a mechanism on CasADi symbols."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import null_space

from .._common import values
from .._common.errors import FieldError
from .._common.values import Array
from .._model.parts import Joint
from .._model.switches import restraint
from .._physics.dynamics import BASE_V, dynamics, kinematics, potential_energy
from .._physics.joint_laws import LAW_PARAMETERS
from .._physics.layout import TreeWork
from .._physics.rows import fill_row
from .._physics.tree import ConstraintRow, Tree, interpreted
from .._scenario.scenario import Scenario, equipped_robot, require_one_body
from .geometry import Function, System, traced
from .vector_fields import numpy_on_symbols


def from_functions(
    metric: Function, forces: Function, constraints: Mapping[str, Function | None], pose: ArrayLike
) -> System:
    """Return the system that the functions describe. Each takes q and returns rows of n values."""
    start = values.array(pose, (None,), "q")
    n = len(start)
    if not n:
        raise FieldError(("q",), "is empty. Give the pose to study.")
    q = ca.SX.sym("q", n)
    M, F = traced(metric, q, "metric"), traced(forces, q, "forces")
    if M.shape[0] != n:
        raise FieldError(("metric",), f"returns {M.shape[0]} rows. Give {n}, one for each of q.")
    if F.is_empty():
        raise FieldError(("forces",), "returns no rows. Give one for each input.")
    rows = {
        name: ca.SX(0, n) if function is None else traced(function, q, "constraints", name)
        for name, function in constraints.items()
    }
    inputs = {f"u{k + 1}": F[k, :] for k in range(F.shape[0])}
    return System(tuple(f"q{i + 1}" for i in range(n)), q, start, np.ones(n), M, inputs, rows)


class ScenarioSystem:
    """A scenario's robot in minimal coordinates, from the kernels that also simulate it.

    A floating base adds the robot's centre of mass and then the root link's attitude: a heading in a plane,
    or else a Gibbs vector (doubled, in world axes) from the scenario's attitude. A mimic joint has no
    coordinate of its own.

    Attributes:
        system: The mechanism.
        notes: What the scenario holds that the tests leave out.
    """

    @numpy_on_symbols()
    def __init__(self, scenario: Scenario, regimes: Mapping[str, Sequence[str]]) -> None:
        require_one_body(scenario, "The analysis")
        self._scenario, robot = scenario, equipped_robot(scenario)
        self._regimes = {
            regime: [restraint(scenario.switches[name], robot) for name in names]
            for regime, names in regimes.items()
        }
        if any(each.side for used in self._regimes.values() for each in used):
            raise FieldError(("regimes",), "has a ratchet, which forbids no motion outright. Leave it out.")
        self._motors = {name: BASE_V + robot.joint_index(name) for name in scenario.actuated}
        tree = robot.tree(floating=scenario.base.floating)
        axes = self._axes = ["xyz".index(axis) for axis in scenario.plane or "xyz"] if tree.floating else []
        leaders, gears, offsets = robot.coupling
        turns = ["heading"] if len(axes) == 2 else [f"turn_{'xyz'[k]}" for k in axes]
        names = (*("xyz"[k] for k in axes), *turns, *(robot.joint_names[j] for j in leaders))
        q, base = ca.SX.sym("q", len(names)), len(axes) + len(turns)
        joints = ca.sparsify(ca.DM(gears)) @ q[base:, 0] + offsets
        quaternion, spin, attitude = self._attitude(q[len(axes) : base, 0], q)
        s, M, J = self._run_kernels(tree, q, ca.vertcat(0, 0, 0, quaternion, joints))

        center = _matrix(s.sum_lever[0]) / s.sum_mass[0] if tree.floating else ca.SX(3, 1)
        origin = ca.SX(3, 1)
        for i, k in enumerate(axes):
            origin[k] = q[i] - center[k]
        self._T = ca.vertcat(ca.jacobian(origin, q), spin, ca.jacobian(joints, q))  # v = T q̇
        s.gravity[:] = scenario.gravity
        potential = ca.SX(potential_energy(s, ca.vertsplit(origin)))
        self._weight = ca.Function("weight", [q], [ca.gradient(potential, q)])

        pose = np.concatenate([np.zeros(len(axes)), attitude, scenario.q[leaders]])
        where = ca.Function("center", [q], [center])(pose).full()[:, 0] + scenario.base.position
        pose[: len(axes)] = where[axes]
        lengths = [True] * len(axes) + [False] * len(turns) + [tree.prismatic[j + 1] for j in leaders]
        self.system = System(
            coordinates=names,
            q=q,
            pose=pose,
            unit=np.where(lengths, _size(tree), 1.0),
            M=ca.cse(self._T.T @ M @ self._T),
            forces={name: self._T[column, :] for name, column in self._motors.items()},
            constraints={name: ca.cse(J[part, :] @ self._T) for name, part in self._slices.items()},
        )
        # A few poses around the start; a symmetric start alone could hide an effect.
        self._samples = pose + self.system.unit * np.random.default_rng(2).uniform(-0.5, 0.5, (3, len(pose)))
        self.notes = self._left_out() + self._about_plane()

    def _run_kernels(self, tree: Tree, q: ca.SX, configuration: ca.SX) -> tuple[TreeWork, ca.SX, ca.SX]:
        """Return the filled workspace, its M, and its J, which holds each regime's rows in turn."""
        self._slices: dict[str, slice] = {}
        rows: list[ConstraintRow] = []
        for regime, restraints in self._regimes.items():
            first = len(rows)
            rows += [row for each in restraints for row in each.rows]
            self._slices[regime] = slice(first, len(rows))
        s = interpreted(tree, rows=rows)
        v = ca.SX.sym("v", s.columns)
        kinematics(s, ca.vertsplit(configuration), ca.vertsplit(v))
        dynamics(s)
        for r in range(len(rows)):
            fill_row(s, r)
        M, J = ca.tril2symm(ca.tril(_matrix(s.M))), _matrix(s.J)
        self._motion = ca.Function("motion", [q, v], [M, _matrix(s.bias), J, _matrix(s.drift)])
        return s, M, J

    def _attitude(self, turn: ca.SX, q: ca.SX) -> tuple[ca.SX, ca.SX, Array]:
        """Return the root's quaternion, its angular velocity for each q̇ (3, n), and `turn` at the start."""
        *vector, w = self._scenario.base.orientation
        if len(self._axes) == 2:
            normal = np.cross(*np.eye(3)[self._axes])
            start = np.array([2 * np.arctan2(normal @ vector, w)])
            half = (turn - start) / 2
            a, b, spin = ca.sin(half) * ca.SX(normal), ca.cos(half), ca.SX(normal) @ ca.jacobian(turn, q)
        else:
            start = np.zeros(len(self._axes))
            a, b = turn / 2 if self._axes else ca.SX(3, 1), 1.0
            spin = 2 * (ca.SX.eye(3) + ca.skew(a)) @ ca.jacobian(a, q) / (1 + ca.sumsqr(a))
        first = ca.SX(vector)
        return ca.vertcat(b * first + w * a + ca.cross(a, first), b * w - ca.dot(a, first)), spin, start

    def _left_out(self) -> list[str]:
        scenario, robot = self._scenario, equipped_robot(self._scenario)
        pull = max(np.abs(self._weight(q).full()[:, 0] * self.system.unit).max() for q in self._samples)
        weight = robot.mass * np.linalg.norm(scenario.gravity) * _size(robot.tree())
        # A law acts wherever its parameter is not the default, which need not be 0.
        laws = [law for law in LAW_PARAMETERS if (getattr(robot.laws, law) != getattr(Joint, law)).any()]
        left_out = {
            "gravity": pull > 1e-9 * weight,
            **{f"joint {law.replace('_', ' ')}": True for law in laws},
            "joint balancer": bool(robot.balancers),
            "joint limits": np.isfinite(robot.limits).any(),
            "the ground": scenario.ground is not None,
            "the brakes' finite torque": any(
                each.friction for used in self._regimes.values() for each in used
            ),
        }
        found = [name for name, present in left_out.items() if present]
        return [f"The verdicts leave out: {', '.join(found)}."] if found else []

    def _about_plane(self) -> list[str]:
        plane = self._scenario.plane
        if plane is None:
            return []
        if not self._axes:
            return [f"The plane {plane} has no effect, since the base is fixed."]
        tipping = [name for name in self._regimes if any(self._tips(name, q) for q in self._samples)]
        if not tipping:
            return []
        return [
            f"Left to itself, the base leaves the plane {plane} in {', '.join(tipping)}. "
            "The verdicts hold only if something keeps it there; otherwise remove `plane`."
        ]

    def _tips(self, regime: str, pose: Array) -> bool:
        """Return whether the base, free in space, accelerates out of its plane from a motion within it."""
        system, random = self.system, np.random.default_rng(3)
        tangent = ca.Function("tangent", [system.q], [self._T, system.constraints[regime]])
        T, A = (each.full() for each in tangent(pose))
        allowed = null_space(A, rcond=1e-9) if len(A) else np.eye(len(pose))
        v = T @ allowed @ random.normal(size=allowed.shape[1])
        M, bias, J, drift = (each.full() for each in self._motion(pose, v))
        force = -bias[:, 0]
        for column in self._motors.values():
            force[column] += M[column, column] * random.normal()
        # Rows for the mimic joints: joint motions that no coordinate gives.
        geared = null_space(T[BASE_V:].T).T if len(T) > BASE_V else np.zeros((0, 0))
        rows = np.vstack([J[self._slices[regime]], np.pad(geared, ((0, 0), (BASE_V, 0)))])
        drift = np.pad(drift[self._slices[regime], 0], (0, len(geared)))
        a = np.linalg.lstsq(rows, -drift, rcond=1e-9)[0]
        free = null_space(rows, rcond=1e-9) if len(rows) else np.eye(len(M))
        a += free @ np.linalg.lstsq(free.T @ M @ free, free.T @ (force - M @ a))[0]
        outside = [a[3 - sum(self._axes)] / system.unit[0], *a[3:6][self._axes]]
        return bool(np.abs(outside).max() > 1e-7 * max(1.0, np.abs(a).max()))


def _matrix(table: Array) -> ca.SX:
    """Return a vector or matrix of an interpreted workspace as symbols."""
    entries = ca.SX(ca.vertcat(*table.ravel(order="F")))
    return ca.sparsify(ca.reshape(entries, len(table), table.shape[1] if table.ndim == 2 else 1))


def _size(tree: Tree) -> float:
    """Return a typical length of the robot [m]."""
    gyration = np.sqrt(np.trace(tree.inertia.sum(axis=0)) / tree.mass.sum()) if tree.mass.any() else 0.0
    return float(max(np.linalg.norm([*tree.mount[1:], *tree.center], axis=1).max(), gyration)) or 1.0
