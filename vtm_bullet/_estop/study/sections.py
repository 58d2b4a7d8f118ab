"""The parts of a study. Each field declares one key: the file's reader, its schema and the checks follow that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Annotated

from ..._common import values
from ..._common.errors import FieldError
from ..._formats.checked import Checked, built, declared, section
from ..._formats.fields import (
    Choice,
    Either,
    Field,
    Flag,
    Integer,
    JointQuantity,
    Levels,
    ListOf,
    Named,
    Pair,
    Quantity,
    Record,
    Text,
)
from ..._formats.units import (
    ANGLE,
    ANGULAR_ACCELERATION,
    ANGULAR_DAMPING,
    ANGULAR_SPEED,
    ENERGY,
    FRACTION,
    INERTIA,
    LENGTH,
    SPEED,
    TIME,
    TORQUE,
    Dimension,
)
from ..._model.equipment import joint_settings
from ..._model.switches import Brake, Curve
from ..cell.devices import DEVICES
from .amounts import HUGE, Amount, bounded, portion, unread_amount
from .program import FAILED_BRAKES

STUDIED_LAWS = ("damping", "friction", "stiffness", "rest")  # The joint laws that a study can set.

THIRDS = (0.33, 0.66, 1.0)
# Each stop keeps a few single-precision figures, so this bounds the memory.
MAX_SAMPLES = 10_000_000
PARAMETERS = {
    "uniform": (),
    "normal": ("mean", "deviation"),
    "lognormal": ("mean", "deviation"),
    "triangular": ("mode",),
}


def _at_joint(about: str, dimension: Dimension, *, positive: bool = False) -> JointQuantity:
    return JointQuantity(about, dimension, least=0, most=HUGE, positive=positive)


def _at_motor(key: Field) -> Field:
    """Return a key for a shaft, which turns whatever its joint does."""
    if isinstance(key, Record):
        return replace(key, fields={name: _at_motor(each) for name, each in key.fields.items()})
    if isinstance(key, ListOf):
        return replace(key, item=_at_motor(key.item))
    if isinstance(key, Pair):
        return replace(key, first=_at_motor(key.first))
    if isinstance(key, JointQuantity):
        return Quantity(key.about, key.dimension, least=key.least)
    return key


def _by_category(given: object, *path: str | int) -> float | dict[int, float]:
    time = bounded("", TIME)
    if not isinstance(given, Mapping):
        return time.convert(given, *path)
    for key in given:
        if str(key) not in ("0", "1", "2"):
            raise FieldError((*path, str(key)), "is not a stop category. Give 0, 1 or 2.")
    return {int(key): time.convert(each, *path, str(key)) for key, each in given.items()}


def settling(about: str) -> Either:
    """Return the field for a settling time: one figure, or one for each category."""
    each = {str(category): bounded(f"In category {category}.", TIME) for category in range(3)}
    return Either(about, single=bounded("", TIME), mapping=Record("", each), check=_by_category)


def _limits(given: object, *path: str | int) -> tuple[float, ...]:
    return tuple(values.array(given, (2,), *path).tolist())


@dataclass(frozen=True, kw_only=True)
class BrakeData(Checked):
    """A brake's figures, as in `Brake`, at the shaft on which it sits."""

    torque: Annotated[
        float | None,
        JointQuantity("Sliding torque: the data sheet's dynamic torque, at its lowest.", TORQUE, least=0),
    ] = None
    holding_torque: Annotated[float | None, declared(Brake)["holding_torque"]] = None
    delay: Annotated[
        float, Quantity("From the cut of its supply until the torque starts to rise: t11.", TIME, least=0)
    ] = 0.0
    rise: Annotated[float, Quantity("From then until full torque: t12.", TIME, least=0)] = 0.0
    speed_curve: Annotated[Curve, declared(Brake)["speed_curve"]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        # `Brake` has the rules between these figures.
        brake = Brake("", **{name: getattr(self, name) for name in declared(BrakeData)})
        values.store(self, holding_torque=brake.holding_torque)


@dataclass(frozen=True, kw_only=True)
class Axis(Checked):
    """One joint's drive and brake. Only the keys that begin with `motor_` are figures at the motor."""

    speed: Annotated[
        float | None,
        _at_joint("100% speed. By default it is the URDF's velocity.", ANGULAR_SPEED, positive=True),
    ] = None
    drive_torque: Annotated[
        float | None,
        _at_joint(
            "The most that it gives in categories 1 and 2; or the URDF's effort.", TORQUE, positive=True
        ),
    ] = None
    deceleration: Annotated[
        float | None,
        _at_joint(
            "The most that is asked for in categories 1 and 2; or the URDF's.",
            ANGULAR_ACCELERATION,
            positive=True,
        ),
    ] = None
    ramp_time: Annotated[float | None, bounded("In place of the study's, when this joint moves.", TIME)] = (
        None
    )
    settling_time: Annotated[
        float | Mapping[int, float] | None, settling("In place of the study's, when this joint moves.")
    ] = None
    rotor_inertia: Annotated[float | None, _at_joint("The rotor's, seen at the joint.", INERTIA)] = None
    brake: Annotated[BrakeData | None, section("The brake, seen at the joint.", BrakeData)] = None
    gear_ratio: Annotated[
        float | None,
        bounded(
            "Motor turns for each turn of the joint; rad/m on a prismatic joint.", FRACTION, positive=True
        ),
    ] = None
    motor_inertia: Annotated[
        float | None, bounded("Rotor, brake disc and gear input, at the motor.", INERTIA)
    ] = None
    motor_brake: Annotated[BrakeData | None, _at_motor(section("At the motor's shaft.", BrakeData))] = None
    # One key for each of `STUDIED_LAWS`.
    friction: Annotated[
        float, _at_joint("Coulomb friction; 0 by default, whatever the URDF says.", TORQUE)
    ] = 0.0
    damping: Annotated[float, _at_joint("Viscous friction; likewise 0 by default.", ANGULAR_DAMPING)] = 0.0
    stiffness: Annotated[float | None, joint_settings()["stiffness"]] = None
    rest: Annotated[float | None, joint_settings()["rest"]] = None
    balancer: Annotated[Curve | None, joint_settings()["balancer"]] = None
    limits: Annotated[
        tuple[float, float] | None,
        ListOf("Lower and upper limit.", JointQuantity("", ANGLE), length=2, check=_limits),
    ] = None
    rigid: Annotated[bool, Flag("The joint never moves, like a self-locking gripper.")] = False
    position: Annotated[
        float | Sequence[float] | None,
        Either(
            "Where a rigid joint stands; for a gripper, the two ends of the stroke that it uses.",
            single=JointQuantity("", ANGLE),
            listed=ListOf("", JointQuantity("", ANGLE), length=2, check=_limits),
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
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
        others = [
            x.name for x in fields(self) if getattr(self, x.name) and x.name not in ("rigid", "position")
        ]
        if self.rigid and others:
            raise FieldError((others[0],), "means nothing for a rigid joint. Leave it out.")
        if self.position is not None and not self.rigid:
            raise FieldError(
                ("position",), 'is where a rigid joint stands. Add "rigid: true", or leave it out.'
            )


@dataclass(frozen=True, kw_only=True)
class Pose(Checked):
    """Replaces the table's pose or direction, for one `joint` and `extension`, or all where left out."""

    joint: Annotated[str | None, Text("The stopping axis that this is for. By default, all.")] = None
    extension: Annotated[
        float | None, portion("The one that this is for. By default, all.", positive=True)
    ] = None
    position: Annotated[
        Mapping[str, float] | None,
        Named("The pose at the stop signal. Joints left out are 0.", JointQuantity("", ANGLE)),
    ] = None
    direction: Annotated[
        str | None,
        Choice("Which way the axis moves. By default, the worse.", ("worse", "positive", "negative")),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.position is None and self.direction is None:
            raise FieldError((), "changes nothing. Give a position or a direction.")


@dataclass(frozen=True, kw_only=True)
class Table(Checked):
    """The grid of one-axis stops. Speeds, loads and extensions are fractions of 1."""

    joints: Annotated[
        Sequence[str] | None,
        Levels("The axes to stop. By default the first three, or four of seven.", Text("")),
    ] = None
    speeds: Annotated[Sequence[float], Levels("Shares of each axis's speed.", portion(positive=True))] = (
        THIRDS
    )
    loads: Annotated[Sequence[float] | None, Levels("Shares of the payload.", portion())] = None
    extensions: Annotated[
        Sequence[float] | None,
        Levels(
            "Shares of the tool's greatest distance from the first axis. By default, thirds in reach.",
            portion(positive=True),
        ),
    ] = None
    poses: Annotated[
        Sequence[Pose],
        ListOf(
            "Poses and directions in place of those from the geometry.",
            section("A later one overrides.", Pose),
        ),
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        for k, pose in enumerate(self.poses):
            if pose.extension not in (None, *extensions(self)):
                problem = f"is {pose.extension:g}. Give one of the table's: {list(extensions(self))}."
                raise FieldError(("poses", k, "extension"), problem)


def extensions(table: Table) -> Sequence[float]:
    """Return the extensions to try. Unless the study states them, those out of reach are left out later."""
    return table.extensions or THIRDS


def _range(given: object, *path: str | int) -> tuple[Amount, ...]:
    if isinstance(given, list | tuple) and len(given) != 2:
        raise FieldError(path, f"has {len(given)} values. Give the lowest and the highest.")
    return _RANGE.convert(given, *path)


def _varied(given: object, *path: str | int) -> Spread | Amount:
    given = {"range": given} if isinstance(given, list | tuple) else given
    return built(Spread, given, *path) if isinstance(given, Mapping | Spread) else unread_amount(given, *path)


_RANGE = ListOf("The lowest and the highest value.", Text("", check=unread_amount), length=2, check=_range)


@dataclass(frozen=True, kw_only=True)
class Spread(Checked):
    """The `range` in which the worst case is sought, and the `distribution`, cut to it, that gives the odds."""

    range: Annotated[Sequence[Amount], _RANGE]
    distribution: Annotated[str, Choice("By default, uniform.", tuple(PARAMETERS))] = "uniform"
    mean: Annotated[
        Amount | None, Text("Of a normal or lognormal one, before it is cut.", check=unread_amount)
    ] = None
    deviation: Annotated[Amount | None, Text("Its standard deviation, likewise.", check=unread_amount)] = None
    mode: Annotated[Amount | None, Text("The peak of a triangular distribution.", check=unread_amount)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        kind = f"{self.distribution} distribution"
        for name in ("mean", "deviation", "mode"):
            given, needed = getattr(self, name), name in PARAMETERS[self.distribution]
            if given is None and needed:
                raise FieldError((name,), f"is missing. A {kind} needs it.")
            if given is not None and not needed:
                raise FieldError((name,), f"means nothing for a {kind}. Name another, or leave it out.")


_VARIED = Either(
    "One value, a range or a distribution.",
    single=Text(""),
    listed=_RANGE,
    mapping=section("A distribution, cut to a range.", Spread),
    check=_varied,
)


@dataclass(frozen=True, kw_only=True)
class Search(Checked):
    """What to `vary`, by dotted key, and how many stops to sample in category 0 and in the driven ones."""

    vary: Annotated[
        Mapping[str, Spread | Amount],
        Named(
            "By key, such as position.joint2 or joints.*.brake.torque. A % is a share of the study's value.",
            _VARIED,
        ),
    ] = field(default_factory=dict)
    categories: Annotated[
        Sequence[int] | None,
        Levels(
            "The stop categories to search. By default the study's.", Integer("", most=2, check=values.count)
        ),
    ] = None
    samples: Annotated[
        int | None, Integer("How many stops to sample in category 0.", least=1, most=MAX_SAMPLES)
    ] = None
    driven_samples: Annotated[
        int | None, Integer("How many in each of categories 1 and 2.", least=1, most=MAX_SAMPLES)
    ] = None
    seed: Annotated[int, Integer("Another seed gives other samples.")] = 0
    confidence: Annotated[
        float, Quantity("Of each bound on a quantile or a share.", FRACTION, least=0.5, most=0.999999)
    ] = 0.95
    highest_speed: Annotated[bool, Flag("Seek the highest speed that passes; yes by default.")] = True
    failed_brakes: Annotated[
        str | None,
        Choice("Stops with each brake failed. By default as in the program, or else skip.", FAILED_BRAKES),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        values.store(self, categories=self.categories and tuple(sorted(self.categories)))


@dataclass(frozen=True, kw_only=True)
class Separation(Checked):
    """What the separation distance needs besides the stops [s, m, m/s]."""

    detection_time: Annotated[float, bounded("From a person's entry until the stop signal.", TIME)]
    intrusion: Annotated[
        float, bounded("C: how far a hand reaches into the field before it is detected.", LENGTH)
    ]
    approach_speed: Annotated[float, bounded("The person's speed.", SPEED)] = 1.6
    person_uncertainty: Annotated[float, bounded("Zd: that of the person's position.", LENGTH)] = 0.0
    robot_uncertainty: Annotated[float, bounded("Zr: that of the robot's position.", LENGTH)] = 0.0
    device: Annotated[
        str | None, Choice("What detects the person. The intrusion is checked against it.", tuple(DEVICES))
    ] = None
    resolution: Annotated[
        float | None,
        bounded("A light curtain's: the smallest object that it detects.", LENGTH, positive=True),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.device == "light_curtain" and self.resolution is None:
            raise FieldError(("resolution",), "is missing. Give the light curtain's, such as 30 mm.")
        if self.device != "light_curtain" and self.resolution is not None:
            problem = 'is only used for a light curtain. Give "device: light_curtain", or leave it out.'
            raise FieldError(("resolution",), problem)


@dataclass(frozen=True, kw_only=True)
class Limits(Checked):
    """What every stop must meet."""

    time: Annotated[
        float | None, bounded("The longest time from the signal until all is at rest.", TIME, positive=True)
    ] = None
    distance: Annotated[
        float | None, bounded("The longest path of any part of the arm.", LENGTH, positive=True)
    ] = None
    clearance: Annotated[float | None, bounded("The least distance from a keep-out zone.", LENGTH)] = None
    brake_energy: Annotated[
        float | Mapping[str, float] | None,
        Either(
            "The most energy in one stop: for every brake, or by joint name.",
            single=bounded("", ENERGY, positive=True),
            mapping=Named("", Quantity("", ENERGY, positive=True)),
        ),
    ] = None
    holding_margin: Annotated[
        float | None,
        bounded(
            "The least ratio of holding torque to gravity's, at the signal and at rest.", FRACTION, least=1
        ),
    ] = None
    separation: Annotated[
        float | None,
        bounded("The greatest separation distance that the cell has room for.", LENGTH, positive=True),
    ] = None
