"""Which of a study's inputs a search varies, over what range, and with what odds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..._common.errors import FieldError, choices
from ..._common.values import Array
from ..._formats import units
from ..study.amounts import Amount
from ..study.arm import StudiedArm
from ..study.inputs import covers, inputs
from ..study.keys import StudyKeys, searched_categories
from ..study.sections import PARAMETERS, Spread

AXES = ("x", "y", "z")
VECTORS = ("gravity", "tool_point", "payload.center")
SCALARS = ("payload", "reaction_time", "ramp_time", "settling_time", "joints")
DRIVEN_ONLY = (".drive_torque", ".deceleration", "ramp_time")
EVERY = Spread(range=("-100 %", "100 %"))


@dataclass(frozen=True, kw_only=True)
class Variable:
    """One input of the search, in SI. It is fixed if `low` equals `high`."""

    key: str
    unit: str
    low: float
    high: float
    distribution: str = "uniform"
    parameters: dict[str, float] = field(default_factory=dict)

    def place(self, u: Array) -> Array:
        """Return where the quantiles `u` lie in the range: 0 at `low`, 1 at `high`."""
        from scipy.special import ndtr, ndtri  # Reading a study does without SciPy.

        if self.distribution == "uniform":
            return u
        if self.distribution == "triangular":
            c = (self.parameters["mode"] - self.low) / (self.high - self.low)
            return np.where(u < c, np.sqrt(u * c), 1 - np.sqrt((1 - u) * (1 - c)))
        mean, deviation = self.parameters["mean"], self.parameters["deviation"]
        ends = np.array([self.low, self.high])
        if logarithmic := self.distribution == "lognormal":
            deviation = math.sqrt(math.log1p((deviation / mean) ** 2))
            mean, ends = math.log(mean) - deviation**2 / 2, np.log(ends.clip(np.finfo(float).tiny))
        first, last = ndtr((ends - mean) / deviation)
        x = mean + deviation * ndtri(first + u * (last - first))
        return np.asarray(
            (((np.exp(x) if logarithmic else x) - self.low) / (self.high - self.low)).clip(0, 1)
        )


@dataclass(frozen=True)
class _Target:
    """An input that may vary. A share s of it is `middle` + s · `full`; other amounts are divided by `gear`."""

    key: str
    unit: str
    full: float
    middle: float = 0.0
    gear: float = 1.0
    written: str = ""  # the unit of amounts, where the gear changes it

    def read(self, amount: Amount, *path: str | int, offset: bool = True) -> float:
        """Return an amount in SI. A deviation has no `offset`."""
        if not isinstance(amount, str):
            return amount / self.gear
        share = units.unit_of(amount) == "%"
        dimension = units.FRACTION if share else units.dimension_of(self.written or self.unit)
        assert dimension is not None
        try:
            value = units.quantity(amount, dimension)
        except FieldError as error:
            raise error.under(*path) from None
        if share and not math.isfinite(self.full):
            raise FieldError(
                path, f"needs a value, since {self.key} has no limit to take a share of. Give one."
            )
        return offset * self.middle + value * self.full if share else value / self.gear


def variables(study: StudyKeys) -> list[Variable]:
    """Return the pose and speed of every driven joint, then the other inputs that `search.vary` names."""
    targets, vary = dict(_targets(StudiedArm(study))), study.search.vary if study.search else {}
    found: dict[str, Variable] = {}
    # A whole key overrides a pattern, and a later pattern an earlier one.
    for pattern in sorted(vary, key=targets.__contains__):
        given = vary[pattern]
        try:
            named = [_variable(each, given) for key, each in targets.items() if covers(pattern, key)]
            if not named:
                raise FieldError((), f"is not an input that a search can vary. {choices(pattern, targets)}")
            if isinstance(given, Spread) and all(each.low == each.high for each in named):
                raise FieldError(
                    (), "has no width. Give two different ends, with units if the study's value is 0."
                )
        except FieldError as error:
            raise error.under("search", "vary", pattern) from None
        found |= {each.key: each for each in named}
    for key in (key for key in targets if is_motion(key) and key not in found):
        if not math.isfinite(targets[key].full):
            raise FieldError(
                ("search", "vary", key), "is missing, and the joint has no such limit. Give a range."
            )
        found[key] = _variable(targets[key], EVERY)
    return [found[key] for key in targets if key in found]


def is_motion(key: str) -> bool:
    """Return whether a key names a joint's position or velocity at the stop signal."""
    return key.startswith(("position.", "velocity."))


def _variable(target: _Target, given: Spread | Amount) -> Variable:
    if not isinstance(given, Spread):
        value = target.read(given)
        return Variable(key=target.key, unit=target.unit, low=value, high=value)
    # Shares of a negative value come in the opposite order.
    low, high = sorted(target.read(end, "range", k) for k, end in enumerate(given.range))
    variable = Variable(key=target.key, unit=target.unit, low=low, high=high)
    if low == high:
        return variable
    parameters = {}
    for name in PARAMETERS[given.distribution]:
        parameters[name] = value = target.read(getattr(given, name), name, offset=name != "deviation")
        if name == "deviation" and value <= 0:
            raise FieldError((name,), f"is {value:g} for {target.key}. Give a number above 0.")
        if name != "deviation" and not low <= value <= high:
            raise FieldError((name,), f"is {value:g} for {target.key}. Give one within {low:g} to {high:g}.")
    if given.distribution == "lognormal" and (low < 0 or parameters["mean"] == 0):
        raise FieldError(("distribution",), f"is lognormal, which needs {target.key} above 0. Name another.")
    return replace(variable, distribution=given.distribution, parameters=parameters)


def _targets(arm: StudiedArm) -> Iterator[tuple[str, _Target]]:
    """Yield all that may vary, by the key that names it."""
    study, joints = arm.study, [arm.robot.joint(name) for name in arm.driven]
    unit = {joint.name: "m" if joint.kind == "prismatic" else "rad" for joint in joints}
    for joint in joints:
        half = (joint.upper - joint.lower) / 2
        middle = joint.lower + half if math.isfinite(half) else 0.0
        if not math.isfinite(half) and joint.kind != "prismatic":
            half = math.pi
        yield (key := f"position.{joint.name}"), _Target(key, unit[joint.name], half, middle)
    for name in unit:
        yield (key := f"velocity.{name}"), _Target(key, f"{unit[name]}/s", arm.axes[name].speed)
    unused = (".speed", ".position", *(() if max(searched_categories(study)) else DRIVEN_ONLY))
    for each in inputs(study):
        if each.key.startswith("payload.shape"):
            continue
        if each.key in VECTORS:
            for axis, value in zip(AXES, each.value, strict=True):
                yield (key := f"{each.key}.{axis}"), _Target(key, each.unit, value)
        elif isinstance(each.value, float) and each.key.startswith(SCALARS) and not each.key.endswith(unused):
            yield from _aliases(arm, _Target(each.key, each.unit, each.value))


def _aliases(arm: StudiedArm, target: _Target) -> Iterator[tuple[str, _Target]]:
    """Yield a figure at the motor under its key at the joint too, so that `joints.*.brake` misses no brake."""
    yield target.key, target
    for joint, axis in arm.axes.items():
        name = target.key.removeprefix(f"joints.{joint}.")
        if name == "motor_inertia":
            alias, power = "rotor_inertia", 2
        elif name.startswith("motor_brake."):
            alias, power = name.removeprefix("motor_"), int(name.endswith("torque"))
        else:
            continue
        unit = {"Nm": "N", "kg m^2": "kg"}.get(target.unit, target.unit) if axis.prismatic else target.unit
        yield (
            f"joints.{joint}.{alias}",
            replace(target, gear=(axis.given.gear_ratio or 1.0) ** power, written=unit),
        )
