"""A study's `program`: the motion, as a file or a list of moves, its loads, and the zones that it must keep out of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated

from ..._common.errors import FieldError
from ..._formats.checked import Checked, built, declared, section
from ..._formats.fields import Choice, Either, FilePath, Flag, ListOf, Named, Quantity, Text
from ..._formats.units import FRACTION, LENGTH, TIME
from ..motion.trajectory import Trajectory, origin_of
from ..motion.trajectory_file import TrajectoryFile
from .amounts import Amount, bounded, portion, unread_amount
from .forms import Form, Zone, forms

FAILED_BRAKES = ("judge", "report", "skip")

_AMOUNT = Text("", check=unread_amount)


def _for_joints(about: str) -> Either:
    return Either(about, single=_AMOUNT, mapping=Named("By joint name.", _AMOUNT))


@dataclass(frozen=True, kw_only=True)
class Move(Checked):
    """One move from rest to rest, in which all joints start and end together. The first is the starting pose."""

    to: Annotated[
        Mapping[str, Amount] | Sequence[Amount] | None,
        Either(
            "The pose: by joint name, where a joint that is left out stays; or a list of all driven joints.",
            mapping=Named("", _AMOUNT),
            listed=ListOf("", _AMOUNT),
        ),
    ] = None
    speed: Annotated[
        Amount | Mapping[str, Amount] | None,
        _for_joints("A share of each joint's speed, or a speed with its unit. It holds for later moves too."),
    ] = None
    acceleration: Annotated[
        Amount | Mapping[str, Amount] | None,
        _for_joints("The most for any joint, such as 300 deg/s^2. It holds for later moves too."),
    ] = None
    wait: Annotated[float | None, Quantity("How long the arm then stands.", TIME, least=0, most=3600)] = None
    load: Annotated[float | None, portion("The share of the payload that is carried on from there.")] = None
    shape: Annotated[Sequence[Form] | None, forms("That load's, in place of payload.shape.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape and self.load is None:
            raise FieldError(("shape",), "belongs to a load. Give load beside it.")


@dataclass(frozen=True, kw_only=True)
class LoadChange(Checked):
    """What the arm carries from an instant of its program on."""

    at: Annotated[float, bounded("The time in the program's file, from its first row.", TIME)]
    load: Annotated[float, portion("The share of the payload.")]
    shape: Annotated[Sequence[Form] | None, forms("That load's, in place of payload.shape.")] = None


def _trajectory(given: object, *path: str | int) -> Trajectory | TrajectoryFile:
    """Return the file as it is named. The study's checks read it, since that needs the robot."""
    if isinstance(given, Mapping | TrajectoryFile):
        return built(TrajectoryFile, given, *path)
    if isinstance(given, Trajectory):
        return given
    return TrajectoryFile(file=declared(TrajectoryFile)["file"].checked(given, *path))


@dataclass(frozen=True, kw_only=True)
class Program(Checked):
    """Stops all along a motion. Its study reads the `trajectory` from the file, or makes it from the `moves`."""

    trajectory: Annotated[
        Trajectory,
        Either(
            "The program's file: a table, a JointTrajectory in YAML, or a ROS bag.",
            single=FilePath(""),
            mapping=section("The file, and how to read it.", TrajectoryFile),
            check=_trajectory,
        ),
    ] = None  # type: ignore[assignment]
    moves: Annotated[
        Sequence[Move] | None,
        ListOf("In place of trajectory: the starting pose, then each move.", section("", Move)),
    ] = None
    speed: Annotated[
        float | None, Quantity("The share of its speed at which it runs.", FRACTION, least=0.01, most=1)
    ] = None
    highest_speed: Annotated[bool | None, Flag("Seek the highest speed at which all holds.")] = None
    every: Annotated[float, bounded("The time between triggers, at full speed.", TIME, least=1e-3)] = 0.05
    load: Annotated[float, portion("The share of the payload that is carried, until it changes.")] = 1.0
    loads: Annotated[
        Sequence[LoadChange] | None,
        ListOf("With a trajectory: when the load changes, and to what.", section("", LoadChange)),
    ] = None
    failed_brakes: Annotated[
        str, Choice("Stops with each brake failed: judge, only report or skip.", FAILED_BRAKES)
    ] = "judge"
    keep_out: Annotated[
        Mapping[str, Zone], Named("Zones that no link may enter, by name.", section("In world axes.", Zone))
    ] = field(default_factory=dict)
    tool_radius: Annotated[
        float, bounded("A sphere about the tool point that stands for tool and payload.", LENGTH)
    ] = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        made = isinstance(self.trajectory, Trajectory) and not origin_of(self.trajectory).named
        if self.moves is None and (self.trajectory is None or made):
            raise FieldError(("trajectory",), "is missing. Give the program's file, or a list of moves.")
        if self.moves is not None and self.trajectory is not None and not made:
            raise FieldError(("moves",), "is given beside trajectory. Keep one of them.")
        if self.moves is not None and self.loads:
            raise FieldError(("loads",), "goes by a file's clock. Give load in the moves themselves.")
        for k, (before, change) in enumerate(pairwise(self.loads or ()), start=1):
            if change.at <= before.at:
                raise FieldError(("loads", k, "at"), "is not after the change before it. List them in order.")
        first = (
            self.moves[0].load if self.moves else next((x.load for x in self.loads or () if not x.at), None)
        )
        if first is not None and self.load not in (1.0, first):
            raise FieldError(("load",), "is replaced at the very start of the program. Leave it out.")


def load_changes(program: Program) -> list[Move | LoadChange]:
    """Return the moves or the entries of `loads` that say what is carried."""
    return [*(move for move in program.moves or () if move.load is not None), *(program.loads or ())]
