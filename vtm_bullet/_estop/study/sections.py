"""The parts of a study, each as checked data. Their fields are the keys of the study file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from typing import Any, TypeVar

from ..._common import values
from ..._common.errors import FieldError, choices
from ..._common.values import Quaternion, Vector, by_name
from ..._model.switches import Brake

CATEGORIES = (0, 1, 2)
THIRDS = (0.33, 0.66, 1.0)
MAX_LEVELS = 20
HUGE = 1e9  # Far above any real figure in SI, and far below overflow.
FAILED_BRAKES = ("judge", "report", "skip")
DIRECTIONS = ("worse", "positive", "negative")
MARKS = ("measured", "data sheet", "assumed")
ZONE_KEYS = {"plane": ("point", "normal"), "box": ("center", "size"), "sphere": ("center", "radius")}

Section = TypeVar("Section")


def section(kind: type[Section], given: Any, *path: str | int) -> Section:
    """Return a `kind` from itself, or from a dict of its fields."""
    if isinstance(given, kind):
        return given
    known = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    try:
        given = by_name(given)
        for key in given.keys() - known:
            raise FieldError((key,), f"is not a known key. {choices(key, known)}")
        for key, each in known.items():
            if key not in given and each.default is MISSING and each.default_factory is MISSING:
                raise FieldError((key,), "is missing. Add it.")
        return kind(**given)
    except FieldError as error:
        raise error.under(*path) from None


def listed(given: Any, name: str) -> list[Any]:
    """Return the items of a list."""
    if not isinstance(given, list | tuple):
        raise FieldError((name,), f"is {given!r}. Give a list.")
    return list(given)


def distinct(items: list[Any], name: str) -> tuple[Any, ...]:
    """Return a list that is neither empty nor repeats itself."""
    if not 0 < len(items) <= MAX_LEVELS or any(items.count(item) > 1 for item in items):
        raise FieldError((name,), f"is {items}. Give 1 to {MAX_LEVELS} different values.")
    return tuple(items)


def one_of(given: Any, valid: Sequence[str], *path: str) -> None:
    """Refuse a word that is not among `valid`."""
    if given not in valid:
        raise FieldError(path, f"is {given!r}. {choices(given, valid)}")


def settle_numbers(frozen: Any, *names: str, **bounds: Any) -> None:
    """Check and store those of a dataclass's numbers that are given. None may be negative."""
    bounds = {"least": 0, "most": HUGE, **bounds}
    for name in names:
        if (value := getattr(frozen, name)) is not None:
            values.store(frozen, **{name: values.number(value, name, **bounds)})


@dataclass(frozen=True, kw_only=True)
class BrakeData:
    """A brake's figures, as in `Brake`, at the shaft on which it sits."""

    torque: float | None = None
    holding_torque: float | None = None
    delay: float = 0.0
    rise: float = 0.0
    speed_curve: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        checked = Brake("", **vars(self))
        values.store(self, **{name: getattr(checked, name) for name in vars(self)})

    def on(self, joint: str, ratio: float) -> Brake:
        """Return the brake as `joint` feels it through a lossless gear: torque · ratio, at speed / ratio."""
        return Brake(
            joint,
            torque=None if self.torque is None else self.torque * ratio,
            holding_torque=None if self.holding_torque is None else self.holding_torque * ratio,
            delay=self.delay,
            rise=self.rise,
            speed_curve=tuple((speed / ratio, share) for speed, share in self.speed_curve),
        )


@dataclass(frozen=True, kw_only=True)
class Axis:
    """One joint's drive and brake. Only the keys that begin with `motor_` are figures at the motor."""

    speed: float | None = None
    drive_torque: float | None = None
    deceleration: float | None = None
    rotor_inertia: float | None = None
    brake: BrakeData | None = None
    gear_ratio: float | None = None
    motor_inertia: float | None = None
    motor_brake: BrakeData | None = None
    friction: float = 0.0
    damping: float = 0.0
    limits: tuple[float, float] | None = None
    rigid: bool = False

    def __post_init__(self) -> None:
        settle_numbers(self, "speed", "drive_torque", "deceleration", "gear_ratio", positive=True)
        settle_numbers(self, "rotor_inertia", "motor_inertia", "friction", "damping")
        values.store(self, rigid=values.flag(self.rigid, "rigid"))
        if self.limits is not None:
            values.store(self, limits=tuple(values.array(self.limits, (2,), "limits").tolist()))
        for name in ("brake", "motor_brake"):
            if getattr(self, name) is not None:
                values.store(self, **{name: section(BrakeData, getattr(self, name), name)})
        for at_joint, at_motor in (("brake", "motor_brake"), ("rotor_inertia", "motor_inertia")):
            if getattr(self, at_motor) is None:
                continue
            if getattr(self, at_joint) is not None:
                raise FieldError((at_motor,), f"is given beside {at_joint}. Keep one of them.")
            if self.gear_ratio is None:
                raise FieldError((at_motor,), "is a figure at the motor. Give gear_ratio beside it.")
        if self.gear_ratio is not None and self.motor_brake is None and self.motor_inertia is None:
            problem = "acts only on motor_brake and motor_inertia. Give one of them, or leave it out."
            raise FieldError(("gear_ratio",), problem)
        if self.rigid and (others := [each.name for each in fields(self) if getattr(self, each.name)][:-1]):
            raise FieldError((others[0],), "means nothing for a rigid joint. Leave it out.")

    @property
    def rotor(self) -> float:
        """The rotor's inertia, seen at the joint [kg·m², or kg]."""
        if self.motor_inertia is not None and self.gear_ratio:
            return self.motor_inertia * self.gear_ratio**2
        return self.rotor_inertia or 0.0

    def brake_on(self, joint: str) -> Brake | None:
        """Return the brake, seen at the joint."""
        if self.motor_brake and self.gear_ratio:
            return self.motor_brake.on(joint, self.gear_ratio)
        return self.brake.on(joint, 1.0) if self.brake else None


@dataclass(frozen=True, kw_only=True)
class Pose:
    """Replaces the table's pose or direction, for one `joint` and `extension`, or all where left out."""

    joint: str | None = None
    extension: float | None = None
    position: Mapping[str, float] | None = None
    direction: str | None = None

    def __post_init__(self) -> None:
        settle_numbers(self, "extension", positive=True, most=1)
        if self.direction is not None:
            one_of(self.direction, DIRECTIONS, "direction")
        if self.position is not None:
            given = by_name(self.position, "position").items()
            values.store(self, position={name: values.number(q, "position", name) for name, q in given})
        elif self.direction is None:
            raise FieldError((), "changes nothing. Give a position or a direction.")


@dataclass(frozen=True, kw_only=True)
class Table:
    """The grid of one-axis stops. Speeds, loads and extensions are fractions of 1."""

    joints: Sequence[str] | None = None
    speeds: Sequence[float] = THIRDS
    loads: Sequence[float] | None = None
    extensions: Sequence[float] | None = None
    poses: Sequence[Pose] = ()

    def __post_init__(self) -> None:
        if self.joints is not None:
            values.store(self, joints=distinct(listed(self.joints, "joints"), "joints"))
        for name in ("speeds", "loads", "extensions"):
            if name == "speeds" or getattr(self, name) is not None:
                shares = [
                    values.number(share, name, k, least=0, most=1, positive=name != "loads")
                    for k, share in enumerate(listed(getattr(self, name), name))
                ]
                values.store(self, **{name: distinct(shares, name)})
        poses = [section(Pose, each, "poses", k) for k, each in enumerate(listed(self.poses, "poses"))]
        values.store(self, poses=tuple(poses))
        for k, pose in enumerate(poses):
            if pose.extension not in (None, *self.tried):
                problem = f"is {pose.extension:g}. Give one of the table's: {list(self.tried)}."
                raise FieldError(("poses", k, "extension"), problem)

    @property
    def tried(self) -> Sequence[float]:
        """The extensions to try. Unless the study states them, those out of reach are left out later."""
        return self.extensions or THIRDS


@dataclass(frozen=True, kw_only=True)
class Zone:
    """A keep-out zone, in world axes. A plane's `normal` points to the side on which the robot may be."""

    type: str
    point: Vector | None = None
    normal: Vector | None = None
    center: Vector | None = None
    size: Vector | None = None
    orientation: Quaternion | None = None
    radius: float | None = None
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        one_of(self.type, tuple(ZONE_KEYS), "type")
        needed = ZONE_KEYS[self.type]
        checks: dict[str, Any] = {"normal": values.direction, "orientation": values.quaternion}
        for name in ("point", "normal", "center", "size", "orientation", "radius"):
            value = getattr(self, name)
            if value is None and name in needed:
                raise FieldError((name,), f"is missing. A {self.type} needs {' and '.join(needed)}.")
            if value is not None and name not in needed and (name, self.type) != ("orientation", "box"):
                raise FieldError((name,), f"means nothing for a {self.type}. Give {' and '.join(needed)}.")
            if value is not None and name != "radius":
                values.store(self, **{name: checks.get(name, values.vector)(value, name)})
        settle_numbers(self, "radius", positive=True)
        if self.size and min(self.size) <= 0:
            raise FieldError(("size",), f"is {list(self.size)}. Give three lengths above 0.")
        values.store(self, ignore=tuple(listed(self.ignore, "ignore")))


@dataclass(frozen=True, kw_only=True)
class Program:
    """Stops along the joint trajectory in a CSV file, triggered `every` so many seconds."""

    trajectory: Any
    every: float = 0.05
    load: float = 1.0
    failed_brakes: str = "judge"
    keep_out: Mapping[str, Zone] = field(default_factory=dict)
    tool_radius: float = 0.0

    def __post_init__(self) -> None:
        settle_numbers(self, "every", least=1e-3)
        settle_numbers(self, "load", most=1)
        settle_numbers(self, "tool_radius")
        one_of(self.failed_brakes, FAILED_BRAKES, "failed_brakes")
        zones = by_name(self.keep_out, "keep_out").items()
        values.store(self, keep_out={name: section(Zone, zone, "keep_out", name) for name, zone in zones})
        if self.tool_radius and not self.keep_out:
            raise FieldError(("tool_radius",), "is only used against zones. Give keep_out, or leave it out.")


@dataclass(frozen=True, kw_only=True)
class Separation:
    """What the separation distance needs besides the stops [s, m, m/s]."""

    detection_time: float
    intrusion: float
    approach_speed: float = 1.6
    person_uncertainty: float = 0.0
    robot_uncertainty: float = 0.0

    def __post_init__(self) -> None:
        values.store(
            self, **{name: values.number(each, name, least=0, most=HUGE) for name, each in vars(self).items()}
        )


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What every stop must meet. `brake_energy` is one figure for all brakes, or one by joint name."""

    time: float | None = None
    distance: float | None = None
    clearance: float | None = None
    brake_energy: float | Mapping[str, float] | None = None
    holding_margin: float | None = None
    separation: float | None = None

    def __post_init__(self) -> None:
        settle_numbers(self, "time", "distance", "separation", positive=True)
        settle_numbers(self, "clearance")
        settle_numbers(self, "holding_margin", least=1)
        if isinstance(self.brake_energy, Mapping):
            energies = by_name(self.brake_energy, "brake_energy")
            for name, energy in energies.items():
                energies[name] = values.number(energy, "brake_energy", name, positive=True)
            values.store(self, brake_energy=energies)
        else:
            settle_numbers(self, "brake_energy", positive=True)
