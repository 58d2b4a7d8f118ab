"""Programs in closed form: positions and speeds as piecewise polynomials, or as a sine."""

from pathlib import Path

import numpy as np
from scipy.interpolate import PPoly

from vtm_bullet._estop.motion.trajectory import Origin, origin_of, trajectory_of
from vtm_bullet._estop.motion.trajectory_file import TrajectoryFile
from vtm_bullet._model.parts import Joint

KINDS = ("minimum jerk", "cubic", "trapezoid", "triangle", "s-curve")


def _unit_speed(kind, ramp):
    """Return the breaks, and each piece's speed as a polynomial, of a move that takes 1 s."""
    if kind == "minimum jerk":
        return [0, 1], [[1, -2, 1, 0, 0]]
    if kind == "cubic":
        return [0, 1], [[-1, 1, 0]]
    if kind == "triangle":
        return [0, ramp, 1], [[1 / ramp, 0], [-1 / (1 - ramp), 1]]
    if kind == "trapezoid":
        return [0, ramp, 1 - ramp, 1], [[1 / ramp, 0], [1], [-1 / ramp, 1]]
    j, a = 2 / ramp**2, 2 / ramp
    breaks = [0, ramp / 2, ramp, 1 - ramp, 1 - ramp / 2, 1]
    return breaks, [[j, 0, 0], [-j, a, 0.5], [1], [-j, 0, 1], [j, -a, 0.5]]


def program(*moves, lead=0.3):
    """Return q(t) for moves (kind, peak speed, duration, share of it in each ramp, wait after it)."""
    times, pieces = [0.0, lead], [np.zeros(5)]
    for kind, peak, duration, ramp, wait in moves:
        breaks, speeds = _unit_speed(kind, ramp)
        top = {"minimum jerk": 1 / 16, "cubic": 1 / 4}.get(kind, 1)
        times += list(times[-1] + duration * np.array(breaks[1:]))
        pieces += [
            np.pad(each, (5 - len(each), 0)) * peak / top / duration ** np.arange(4, -1, -1)
            for each in speeds
        ]
        if wait:
            times.append(times[-1] + wait)
            pieces.append(np.zeros(5))
    return PPoly(np.transpose(pieces), times).antiderivative()


class Sine:
    def __init__(self, peak, frequency, duration):
        self.peak, self.rate, self.x = peak, 2 * np.pi * frequency, [0, duration]

    def __call__(self, t, order=0):
        return self.peak * self.rate ** (order - 1) * np.sin(self.rate * t + order * np.pi / 2)


def random_program(rng, *, quick=True):
    """One to four moves with or without waits, or a sine. With `quick`, some moves take only 0.1 to 0.4 s."""
    if rng.random() < 0.12:
        return Sine(rng.uniform(0.5, 3), rng.uniform(0.2, 2), rng.uniform(3, 8))
    moves = []
    for _ in range(rng.integers(1, 5)):
        kind = str(rng.choice(KINDS))
        duration = rng.uniform(0.1, 0.4) if quick and rng.random() < 0.25 else rng.uniform(0.6, 4)
        ramp = rng.uniform(0.35, 0.65) if kind == "triangle" else rng.choice([0.05, 0.1, 0.25, 0.45])
        peak = rng.choice([-1, 1]) * rng.uniform(0.3, min(3, 8 * duration))
        moves.append((kind, peak, duration, ramp, rng.choice([0, rng.uniform(0.05, 1.5)])))
    return program(*moves[:-1], (*moves[-1][:4], 0.5), lead=rng.uniform(0.2, 0.6))


def rows(motion, period, phase=0.0):
    return np.arange(phase * period, motion.x[-1], period)


def through(t, q, v=None, *, smooth="none"):
    """Return the trajectory through the rows of one joint, or of several."""
    q, v = (None if each is None else np.reshape(each, (len(t), -1)).astype(float) for each in (q, v))
    joints = tuple(Joint(f"joint{k + 1}", "revolute") for k in range(q.shape[1]))
    origin = Origin(TrajectoryFile(file=Path("program.csv"), smooth=smooth), (), (), (), joints)
    return trajectory_of(np.asarray(t, float) - t[0], q, v, origin)


def notes(trajectory):
    return " ".join(origin_of(trajectory).notes)


def curve(trajectory, step=1e-3):
    """Return times, and the first joint's positions, speeds and accelerations."""
    t = np.arange(0, trajectory.times[-1], step)
    return t, *(each[:, 0] for each in trajectory.at(t))
