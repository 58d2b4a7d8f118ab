"""The answer to a scenario from Pinocchio's dynamics and SciPy's DOP853: `solve(scenario)`.

It knows timed commands, all switches but the rolling ball, constant and linear table drives, damping, friction,
springs, balancers, mimic joints and joint limits. Which resting joints slip comes from SciPy's bounded least squares.
"""

from dataclasses import dataclass

import numpy as np
from oracle.robot import Robot
from scipy.integrate import solve_ivp
from scipy.linalg import null_space
from scipy.optimize import lsq_linear

import vtm_bullet as vtm

STILL = 1e-9
OVERLOAD = 1e-8


@dataclass
class Answer:
    position: np.ndarray
    velocity: np.ndarray
    base: np.ndarray | None  # position, quaternion, velocity, angular velocity
    jumps: list  # (time, switch or joint name, energy lost)
    rest_time: float | None


def solve(scenario, *, tolerance=1e-12):
    """Return the `Answer` at the scenario's end."""
    return _Run(scenario, tolerance).finish()


def _project(M, J, v):
    """Return the velocity nearest to v in the metric M with J v = 0."""
    F = null_space(J, rcond=1e-10) if len(J) else np.eye(len(v))
    return F @ np.linalg.solve(F.T @ M @ F, F.T @ M @ v)


class _Run:
    def __init__(self, scenario, tolerance):
        self.scenario, self.tolerance = scenario, tolerance
        self.robot = robot = Robot(scenario)
        self.t, self.x, self.u = 0.0, robot.x, robot.u
        self.units = np.eye(len(robot.u))[robot.first :]
        self.ideal, self.closing, self.jumps, self.rest_time = {}, {}, [], None
        self.changes = [(0.0, name, True, True) for name, each in scenario.switches.items() if each.engaged]
        for command in scenario.commands:
            assert command.when is None, "the oracle has no conditions"
            switch, engage = scenario.switches[command.switch], command.action == "engage"
            lag = switch.delay if engage else switch.release_time
            self.changes.append((command.at + lag, command.switch, engage, False))
        self.changes.sort(key=lambda change: change[0])
        assert not any(isinstance(each, vtm.Track) for each in scenario.drives.values()), (
            "the oracle cannot track"
        )

    def finish(self):
        scenario = self.scenario
        corners = {scenario.duration}
        for time, name, _, _ in self.changes:
            corners |= {time, time + getattr(scenario.switches[name], "rise", 0.0)}
        for drive in scenario.drives.values():
            corners |= set(getattr(drive, "times", ()))
        for end in sorted(corner for corner in corners if corner <= scenario.duration):
            while self.t < end:
                self._integrate(end)
            while self.changes and self.changes[0][0] <= self.t:
                self._change(*self.changes.pop(0))
        robot = self.robot
        base = robot.base(self.x, self.u) if robot.floating else None
        return Answer(robot.angles(self.x), self.u[robot.first :], base, self.jumps, self.rest_time)

    def _change(self, time, name, engage, at_once):
        switch = self.scenario.switches[name]
        if not engage:
            self.ideal.pop(name, None)
            self.closing.pop(name, None)
        elif getattr(switch, "torque", None) is not None:
            self.closing[name] = -np.inf if at_once else time
        else:
            self.ideal[name] = switch
            self._jump(name, 0.0)

    def _touching(self):
        q = self.robot.angles(self.x)
        return q <= self.robot.lower + 1e-11, q >= self.robot.upper - 1e-11

    def _jump(self, name, restitution):
        """Project the velocity; the limits' impulses are those that leave least energy."""
        M, _ = self.robot.dynamics(self.x, self.u)
        J, _ = self.robot.rows(self.x, self.u, self.ideal)
        low, high = self._touching()
        stops = np.vstack([self.units[low], -self.units[high]])
        if restitution:
            stops = stops[stops @ self.u < STILL]
        plastic = _project(M, J, self.u)
        if len(J):
            stops = stops[np.linalg.norm(stops @ null_space(J, rcond=1e-10), axis=1) > 1e-8]
        if len(stops):
            response = np.column_stack([_project(M, J, np.linalg.solve(M, row)) for row in stops])
            root = np.linalg.cholesky(M).T
            impulse = lsq_linear(root @ response, -root @ plastic, (0, np.inf), method="bvls", tol=1e-14).x
            plastic = plastic + response @ impulse
        after = plastic + restitution * (plastic - self.u)
        self.jumps.append((self.t, name, (self.u @ M @ self.u - after @ M @ after) / 2))
        self.u = after

    def _capacity(self, t, u, holding):
        capacity = self.robot.friction.astype(float)
        for name, since in self.closing.items():
            brake = self.scenario.switches[name]
            j = self.robot.names.index(brake.joint)
            speed = abs(u[self.robot.first + j])
            torque = brake.torque * (
                np.interp(speed, *np.transpose(brake.speed_curve)) if brake.speed_curve else 1
            )
            if holding[j] and brake.holding_torque is not None:
                torque = brake.holding_torque
            capacity[j] += torque * (min(1.0, (t - since) / brake.rise) if brake.rise else 1.0)
        return capacity

    def _drive(self, t, end):
        torque = np.zeros(len(self.units))
        for name, drive in self.scenario.drives.items():
            # Just short of the end, since a table may step there.
            table = isinstance(drive, vtm.TorqueTable)
            value = np.interp(min(t, end - 1e-14), drive.times, drive.torques) if table else drive
            torque[self.robot.names.index(name)] = value
        return torque

    def _motion(self, t, end, x, u, held, sign, holding):
        """Return the acceleration, the torque on each held joint, M and the ideal rows."""
        M, bias = self.robot.dynamics(x, u)
        J, drift = self.robot.rows(x, u, self.ideal)
        torque = (
            self._drive(t, end) - self.robot.damping * (self.units @ u) - sign * self._capacity(t, u, holding)
        )
        force = torque @ self.units - bias
        rows, drift = np.vstack([J, self.units[held]]), np.append(drift, np.zeros(held.sum()))
        if not len(rows):
            return np.linalg.solve(M, force), np.zeros(0), M, J
        left, singular, right = np.linalg.svd(rows)
        rank = (singular > 1e-7).sum()
        inverse, F = (right[:rank].T / singular[:rank]) @ left[:, :rank].T, right[rank:].T
        a = -inverse @ drift
        a += F @ np.linalg.solve(F.T @ M @ F, F.T @ (force - M @ a))
        return a, ((M @ a - force) @ inverse)[len(J) :], M, J

    def _choose(self, end):
        """Return which joints are held, the others' directions, and the bounds' extensions by limits."""
        robot = self.robot
        low, high = self._touching()
        braked = np.isin(robot.names, [self.scenario.switches[name].joint for name in self.closing])
        locked = np.isin(robot.names, [getattr(each, "joint", "") for each in self.ideal.values()])
        rubbing = ((robot.friction > 0) | braked) & ~locked
        speed = self.u[robot.first :]
        resting = (rubbing | (low | high) & ~locked) & (np.abs(speed) < STILL)
        speed[resting] = 0.0
        sign, held, holding = np.sign(speed) * rubbing, resting.copy(), resting.copy()
        below, above = np.where(low, np.inf, 0.0), np.where(high, np.inf, 0.0)
        while resting.any():
            sign[resting] = 0.0
            a, _, M, J = self._motion(self.t, end, self.x, self.u, np.zeros_like(held), sign, holding)
            units = self.units[resting]
            mobility = units @ np.column_stack([_project(M, J, np.linalg.solve(M, row)) for row in units])
            sizes, axes = np.linalg.eigh(mobility)
            keep = sizes > 1e-13 * max(sizes.max(), 1e-3)
            root = (axes[:, keep] * np.sqrt(sizes[keep])).T
            capacity = self._capacity(self.t, self.u, holding) + OVERLOAD / 10
            bounds = -(capacity + above)[resting], (capacity + below)[resting]
            wanted = -(root @ units @ a) / sizes[keep]
            active = (
                lsq_linear(root, wanted, bounds, method="bvls", tol=1e-15).active_mask if keep.any() else 0
            )
            sign[resting] = -active
            held = resting & (sign == 0)
            if (holding <= held).all():
                break
            holding &= held
        return held, sign, rubbing, below, above

    def _integrate(self, end):
        robot, n = self.robot, len(self.x)
        held, sign, rubbing, below, above = self._choose(end)
        sliding = rubbing & ~held

        def rate(t, y):
            return np.append(
                robot.rate(y[:n], y[n:]), self._motion(t, end, y[:n], y[n:], held, sign, held)[0]
            )

        def margin(t, y):
            q, margins = robot.angles(y[:n]), [[1.0]]
            margins += [(sign * (self.units @ y[n:]))[sliding] + STILL / 100]
            margins += [(q - robot.lower)[~held] + 1e-12, (robot.upper - q)[~held] + 1e-12]
            if held.any():
                torque = self._motion(t, end, y[:n], y[n:], held, sign, held)[1]
                room = np.minimum(below[held] - torque, above[held] + torque)
                margins.append(self._capacity(t, y[n:], held)[held] + room + OVERLOAD)
            return np.concatenate(margins).min()

        margin.terminal, margin.direction = True, -1
        y = np.append(self.x, self.u)
        # From below zero no event would be seen. That happens where a loop and a resting joint hold the same motion.
        assert margin(self.t, y) > 0, "the oracle cannot share a load between redundant rows"
        still = np.abs(self.u).max(initial=0) < STILL and np.abs(rate(self.t, y)).max(initial=0) < 1e-7
        self.rest_time = (self.t if self.rest_time is None else self.rest_time) if still else None
        # Events are seen only at the ends of steps, so those stay short while something could stick or strike.
        watchful = not still and (rubbing.any() or np.isfinite([robot.lower, robot.upper]).any())
        run = solve_ivp(
            rate,
            (self.t, end),
            y,
            method="DOP853",
            rtol=self.tolerance,
            atol=self.tolerance,
            events=margin,
            max_step=0.01 if watchful else np.inf,
            first_step=min(1e-5, end - self.t),
        )
        assert run.success and run.t[-1] > self.t, run.message
        self.t, self.x, self.u = run.t[-1], run.y[:n, -1].copy(), run.y[n:, -1].copy()
        q, speed = robot.angles(self.x), self.u[robot.first :]
        q[:] = np.clip(q, robot.lower, robot.upper)
        low, high = self._touching()
        while (striking := low & (speed < -STILL) | high & (speed > STILL)).any():
            j = striking.argmax()
            self._jump(robot.names[j], robot.restitution[j] if abs(speed[j]) > 1e-4 else 0.0)
            speed = self.u[robot.first :]
