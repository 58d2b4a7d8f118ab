"""What a category-0 stop looks like in a log, for given brakes, and how that changes with each of them.

Until the power is cut, each joint follows a parabola. From there on the stop is simulated, as `estop` does it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._common.values import Array
from ..._mechanism.mechanism import Mechanism
from ..._model.mounting import Payload
from ..._model.robot import Robot
from ..._model.switches import Brake, creeping_torque, following_holding_torque
from ..._physics.dynamics import BASE_Q
from ..._scenario.scenario import equipped_robot
from ..stops.stop import power_cut
from ..study.arm import StudiedArm
from .recorded import Recorded

KINDS = ("torque", "delay", "rise")
STEP = 8e-3
# For finite differences. Events are located far more finely, so so small a change is not lost in rounding.
NUDGE = 1e-6


def refitted(brake: Brake, torque: float, delay: float, rise: float) -> Brake:
    """Return a brake with other figures. A stated holding torque falls with the sliding one, but does not rise."""
    new = replace(brake, torque=torque, delay=delay, rise=rise, holding_torque=None)
    if brake.holding_torque is None or not brake.torque:
        return new
    following = min(float(following_holding_torque(brake, torque)), brake.holding_torque)
    return replace(new, holding_torque=max(following, creeping_torque(brake, torque)))


class Plant:
    """A study's arm as a function of the shared unknowns θ.

    θ holds log(torque), delay and rise for each of the b `joints` whose brake has a torque. Then come the
    inertias: the full payload's mass, and the rotor of each of the m driven joints.

    Attributes:
        stated: θ as the study gives it (3 b + 1 + m,).
        brakes: The number of brake figures, 3 b.
    """

    def __init__(self, arm: StudiedArm) -> None:
        self.arm, self.study = arm, arm.study
        self.joints = joints = tuple(name for name, brake in arm.brakes.items() if brake.torque)
        self.brakes = len(KINDS) * len(joints)
        self._robots: dict[tuple[float, ...], Robot] = {}
        self._payload = arm.study.payload or Payload(arm.tool, mass=0.0, center=arm.study.tool_point)
        self._cut = power_cut(arm)
        brakes = [arm.brakes[name] for name in joints]
        self.stated = np.array(
            [
                *(each for b in brakes for each in (np.log(b.torque or 0.0), b.delay, b.rise)),
                self._payload.mass,
                *(arm.axes[name].rotor_inertia for name in arm.driven),
            ]
        )

    def coast(self, theta: Array, load: float, q: Array, v: Array, times: Array) -> Array:
        """Return positions (K, m) at the `times` (K,) after the power is cut in the state `q`, `v` (m,)."""
        figures = zip(self.joints, theta[: self.brakes].reshape(-1, 3).tolist(), strict=True)
        brakes = {
            name: refitted(self.arm.brakes[name], float(np.exp(torque)), delay, rise)
            for name, (torque, delay, rise) in figures
        }
        base, limits = self.study.base, self.arm.robot.limits[self.arm.columns].T
        # Not through `simulate`: the samples fall at the log's own times, and the model is built only once.
        mechanism = Mechanism(
            self._robot(load, *theta[self.brakes :].tolist()),
            {**self._cut.switches, **brakes},
            floating=False,
            position=[*base.position, *base.orientation, *self.arm.poses(np.clip(q, *limits))],
            velocity=[*base.velocity, *base.angular_velocity, *(self.arm.coupling @ v)],
            gravity=self.study.gravity,
            step=STEP,
            drives={},
            rule="consistent",
        )
        for command in self._cut.commands:
            mechanism.schedule(command)
        positions = np.empty((len(times), len(self._cut.q)))
        for k, time in enumerate(times.tolist()):
            if not mechanism.finished:
                mechanism.advance(time)
            positions[k] = mechanism.s.position[BASE_Q:]
        return positions[:, self.arm.columns]

    def _robot(self, load: float, mass: float, *rotors: float) -> Robot:
        if (key := (load, mass, *rotors)) not in self._robots:
            payload = replace(self._payload, mass=load * mass, inertia=load * np.array(self._payload.inertia))
            inertias = {**self._cut.rotor_inertia, **dict(zip(self.arm.driven, rotors, strict=True))}
            self._robots[key] = equipped_robot(replace(self._cut, payload=payload, rotor_inertia=inertias))
        return self._robots[key]


@dataclass(frozen=True, eq=False)
class Trial:
    """The samples of one stop that are fitted, and that stop's own unknowns.

    Attributes:
        load: The share of the payload that was carried.
        time: (K,) [s], on the log's clock.
        position: (K, m).
        origin: The time [s] about which the parabolas are written.
        own: (1 + 3 m,): when the power is cut; then each joint's position, speed and acceleration at `origin`.
    """

    stop: Recorded
    load: float
    time: Array
    position: Array
    origin: float
    own: Array

    @classmethod
    def around(cls, stop: Recorded, load: float, cut: float, until: float = np.inf) -> Trial:
        """Return the samples for a first guess of the cut, with the parabolas through those before it."""
        time, position = stop.samples(cut, until)
        before = slice(max(4, int(np.searchsorted(time, cut))))
        parabolas = np.linalg.lstsq(_powers(time[before] - cut), position[before])[0]
        return cls(stop, load, time, position, cut, np.append(cut, parabolas))

    @property
    def cut(self) -> float:
        """When the power is cut [s]."""
        return float(self.own[0])

    def with_cut(self, cut: float) -> Trial:
        """Return the same motion, with the power cut at another time."""
        return replace(self, own=np.append(cut, self.own[1:]))

    def driven(self, time: float) -> tuple[Array, Array]:
        """Return position and speed (m,) at a time before the cut."""
        (q, v, a), t = self.own[1:].reshape(3, -1), time - self.origin
        return q + v * t + a * t**2 / 2, v + a * t

    def curve(self, plant: Plant, theta: Array, extra_speed: Array | float = 0.0) -> Array:
        """Return the model's positions (K, m). `extra_speed` (m,) is added to the speeds at the cut."""
        curve = _powers(self.time - self.origin) @ self.own[1:].reshape(3, -1)
        if (after := self.time > self.cut).any():
            q, v = self.driven(self.cut)
            curve[after] = plant.coast(theta, self.load, q, v + extra_speed, self.time[after] - self.cut)
        return curve

    def slopes(self, plant: Plant, theta: Array, curve: Array, free: Sequence[int]) -> Array:
        """Return (K, m, len(θ) + 1 + 3 m) the derivatives of `curve`: by the `free` ones of θ, and by `own`."""
        count, m = curve.shape
        by_theta = np.zeros((count, m, len(theta)))
        # A brake cannot show in the log while its joint moves less than the noise.
        seen = np.ptp(curve[self.time >= min(self.cut, self.time[-1])], axis=0) > self.stop.noise / 4
        moves = {name for name, far in zip(plant.arm.driven, seen, strict=True) if far}
        moves |= plant.arm.brakes.keys() - plant.arm.driven
        for k in free:
            if k >= plant.brakes or plant.joints[k // 3] in moves:
                nudge = NUDGE * max(1.0, abs(theta[k]))
                by_theta[..., k] = (self.curve(plant, theta + nudge * np.eye(len(theta))[k]) - curve) / nudge
        by_cut = (self.with_cut(self.cut + NUDGE).curve(plant, theta) - curve) / NUDGE
        by_speed = np.stack([self.curve(plant, theta, NUDGE * e) - curve for e in np.eye(m)], axis=-1) / NUDGE
        # The pose at the cut is known to an encoder's step. So small a change only shifts the curve.
        shifts = _powers(np.minimum(self.time, self.cut) - self.origin)
        speeds = (0.0, 1.0, self.cut - self.origin)
        by_parabola = [shifts[:, p, None, None] * np.eye(m) + speeds[p] * by_speed for p in range(3)]
        return np.concatenate([by_theta, by_cut[..., None], *by_parabola], axis=-1)


def _powers(t: Array) -> Array:
    return np.column_stack([np.ones_like(t), t, t**2 / 2])
