"""A scenario: everything that one run needs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from .._common import values
from .._common.errors import FieldError, InputError, PlacedError, choices
from .._common.files import PathLike
from .._common.values import Array, Takes, TakesVector, by_name, default, instance
from .._formats.fields import Choice, Flag, ListOf, Named, Quantity, Text, vector
from .._formats.units import ACCELERATION, LENGTH, TIME
from .._model.commands import Command, checked_command
from .._model.drives import Drive
from .._model.equipment import Equipment, equip
from .._model.forest import MAIN, join, joined_state, require_body_name
from .._model.model import Model, robot_of
from .._model.mounting import Base
from .._model.parts import ORIGIN
from .._model.robot import GRAVITY, Robot
from .._model.start import JointValues, require_within_limits
from .._model.switches import POINT, Switch, any_switch, checked_switches
from .body import BASE, Body, require_model, store_start

MAX_STEPS = 10_000_000
PLANES = ("xy", "xz", "yz")

Commands = Takes[tuple[Command, ...], Iterable[Command | Sequence[float | str]]]


class ScenarioRefused(PlacedError, InputError):
    """An engine cannot run a scenario at all. The place is the scenario's file, if it has one."""


def _names(given: Any, *path: str | int) -> tuple[str, ...]:
    if not isinstance(given, list | tuple) or not all(isinstance(name, str) for name in given):
        raise FieldError(path, f"is {given!r}. Give a list of names.")
    return tuple(given)


_NAMES = ListOf("", Text(""), check=_names)
_GRAVITY = vector("In world axes; [0, 0, -9.81] by default.", ACCELERATION)
_CONTACTS = Flag("Whether the bodies collide with each other. With a ground they always do.")
_GROUND = Quantity("The height of a level floor. Only the PyBullet engine has contacts.", LENGTH)
_TOOL = Text("The link whose travel is reported; by default the payload's, or else the last.")
_REGIMES = Named("For analysis: sets of switches that are engaged together.", _NAMES)
_ACTUATED = replace(_NAMES, about="For analysis: the joints that have a motor.")
_PLANE = Choice("A floating base is held to this plane of the world's axes.", PLANES)


@dataclass(frozen=True, eq=False)
class Scenario(Equipment):
    """A robot, its start, its switches and drives, and the commands that it gets. All numbers are SI.

    It also takes `payload`, and by joint name `rotor_inertia`, `damping`, `friction`, `stiffness`, `rest`,
    `balancer`, `restitution` and `limits`. Derive a variant with `dataclasses.replace`.

    Attributes:
        model: The robot.
        q: Starting positions, by joint name or in the order of `model.joints`. Kept as an array.
        v: Starting speeds, likewise.
        commands: `Command`s, or triples (at, action, switch). Those at one instant act in the order listed.
        drives: By joint name: a constant torque, a `TorqueTable` or a `Track`.
        bodies: Further bodies by name. Switches and conditions call their parts BODY.NAME.
        source: The file it was read from, if any.
    """

    model: Model
    _: KW_ONLY
    duration: Annotated[float, Quantity("How long the run lasts.", TIME, positive=True)]
    step: Annotated[
        float,
        Quantity(
            "The time between samples; 1 ms by default. Half the step gives a sixteenth of the error.",
            TIME,
            positive=True,
        ),
    ] = 1e-3
    gravity: Annotated[TakesVector, _GRAVITY] = default(GRAVITY)
    base: Annotated[Base, BASE] = field(default_factory=Base)
    q: Takes[Array, JointValues] = default(None)
    v: Takes[Array, JointValues] = default(None)
    switches: Annotated[Mapping[str, Switch], Named("By a name of your choice.", any_switch())] = field(
        default_factory=dict
    )
    commands: Commands = default(())
    drives: Mapping[str, Drive] = field(default_factory=dict)
    ground: Annotated[float | None, _GROUND] = None
    bodies: Mapping[str, Body] = field(default_factory=dict)
    contacts: Annotated[bool, _CONTACTS] = False
    tool: Annotated[str | None, _TOOL] = None
    tool_point: Annotated[TakesVector, POINT] = default(ORIGIN)
    regimes: Annotated[Mapping[str, Sequence[str]], _REGIMES] = field(default_factory=dict)
    actuated: Annotated[Sequence[str], _ACTUATED] = ()
    plane: Annotated[str | None, _PLANE] = None
    description: Annotated[str, Text("One line on what the scenario shows.")] = ""
    source: Path | None = None

    def __post_init__(self) -> None:
        require_model(self.model)
        super().__post_init__()
        if not isinstance(self.commands, Iterable):
            raise FieldError(("commands",), f"is {self.commands!r}. Give a list of commands.")
        robot = self._equipped
        store_start(self, robot)
        values.store(self, bodies=by_name(self.bodies, "bodies"))
        for name, body in self.bodies.items():
            require_body_name(name, "bodies", name)
            instance(Body, "Body(model, ...)")(body, "bodies", name)
        values.store(self, switches=checked_switches(self.switches, self._forest))
        values.store(self, commands=tuple(self._command(k, each) for k, each in enumerate(self.commands)))
        require_within_limits(robot, self.q)
        robot.link_index(tool_link(self), "tool")
        if self.duration / self.step > MAX_STEPS:
            problem = f"takes {self.duration / self.step:.3g} steps; the limit is {MAX_STEPS:,}. Give a longer step."
            raise FieldError(("duration",), problem)
        self._check_analysis()

    @classmethod
    def load(
        cls,
        source: PathLike,
        *,
        package_path: Sequence[PathLike] = (),
        xacro_args: Mapping[str, object] | None = None,
    ) -> Scenario:
        """Read a scenario file, or a bundled example by its name. The options are as in `Model.from_urdf`."""
        from .reader import read_scenario

        return read_scenario(source, package_path=package_path, xacro_args=xacro_args)

    def save(self, path: PathLike) -> None:
        """Write a scenario file that `load` reads back."""
        from .writer import write_scenario

        write_scenario(self, path)

    @cached_property
    def _equipped(self) -> Robot:
        return equip(robot_of(self.model), self)

    @cached_property
    def _forest(self) -> Robot:
        further = {name: (equip(robot_of(x.model), x), x.base.floating) for name, x in self.bodies.items()}
        return join(self._equipped, further)

    def _command(self, k: int, given: Any) -> Command:
        try:
            return checked_command(given, self.switches, self._forest)
        except FieldError as error:
            raise error.under("commands", k) from None

    def _check_analysis(self) -> None:
        for regime, names in self.regimes.items():
            for k, name in enumerate(names):
                if name not in self.switches:
                    problem = f'names "{name}", which is not a switch. {choices(name, self.switches)}'
                    raise FieldError(("regimes", regime, k), problem)
        for k, name in enumerate(self.actuated):
            self._equipped.joint_index(name, "actuated", k)


def started_at(scenario: Scenario, q: JointValues, v: JointValues) -> Scenario:
    """Return `replace(scenario, q=q, v=v)`, without checking again all that does not depend on the start."""
    variant, robot = copy(scenario), equipped_robot(scenario)
    values.store(variant, q=q, v=v)
    store_start(variant, robot)
    require_within_limits(robot, variant.q)
    return variant


def equipped_robot(scenario: Scenario) -> Robot:
    """Return the robot as it is simulated: with payload, rotors and overrides."""
    return scenario._equipped  # noqa: SLF001


def bodies_of(scenario: Scenario) -> dict[str, Scenario | Body]:
    """Return all bodies by name, the main one first."""
    return {MAIN: scenario, **scenario.bodies}


def forest_of(scenario: Scenario) -> Robot:
    """Return that robot joined with the further bodies."""
    return scenario._forest  # noqa: SLF001


def start_of(scenario: Scenario) -> tuple[list[float], list[float]]:
    """Return that forest's q and v at the start."""
    starts = [
        ([*x.base.position, *x.base.orientation, *x.q], [*x.base.velocity, *x.base.angular_velocity, *x.v])
        for x in bodies_of(scenario).values()
    ]
    return joined_state(forest_of(scenario), starts)


def require_one_body(scenario: Scenario, what: str) -> None:
    """Refuse further bodies, for `what` cannot model them."""
    if scenario.bodies:
        raise ScenarioRefused(scenario.source, f"{what} takes one body. Leave out `bodies`, or simulate it.")


def tool_link(scenario: Scenario) -> str:
    """Return the link whose travel is reported."""
    if scenario.tool is not None:
        return scenario.tool
    return scenario.payload.link if scenario.payload else scenario.model.links[-1]
