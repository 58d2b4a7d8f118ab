"""What a run gives: samples over time, and events."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._common.errors import FieldError, InputError, choices, listed
from .._common.files import PathLike
from .._common.values import Array, Vector
from .._model.forest import MAIN
from .._model.model import robot_of
from .._model.parts import ORIGIN
from .._model.robot import Robot
from .._model.switches import Switch
from .scenario import Scenario, bodies_of, forest_of, start_of, tool_link

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Kind = Literal["engage", "release", "stick", "slip", "limit", "break"]

BASE_COLUMNS = {
    "position": slice(0, 3),
    "orientation": slice(3, 7),
    "velocity": slice(7, 10),
    "angular_velocity": slice(10, 13),
}


class UnknownColumn(InputError, KeyError):
    """A result has no column of that name."""

    def __str__(self) -> str:
        return str(self.args[0])  # A KeyError would put it in quotes.


class Cast(NamedTuple):
    """The bodies and switches of a part of a run. `position` is the forest's q, kept for its fixed roots."""

    forest: Robot
    floating: bool
    position: Sequence[float]
    switches: Mapping[str, Switch]


class Scene(NamedTuple):
    """What pictures need beside the samples. A scenario would not do: its conditions may not be picklable."""

    casts: Sequence[tuple[float, Cast]]  # each with the time of its first sample
    looks: Mapping[str, Robot | None]  # by body: the robot with its shapes, if that is known
    ground: float | None = None
    tool: str | None = None
    tool_point: Vector = ORIGIN
    title: str = ""

    def cast_at(self, time: float) -> Cast:
        return self.casts[max(0, bisect_right(self.casts, time, key=lambda each: each[0]) - 1)][1]


def scene_of(scenario: Scenario) -> Scene:
    """Return the scene of any run of a scenario."""
    bodies, forest = bodies_of(scenario), forest_of(scenario)
    cast = Cast(forest, scenario.base.floating, start_of(scenario)[0], dict(scenario.switches))
    looks = {name: robot_of(body.model) for name, body in bodies.items()}
    tool = tool_link(scenario)
    return Scene([(0.0, cast)], looks, scenario.ground, tool, scenario.tool_point, scenario.description)


@dataclass(frozen=True, eq=False, kw_only=True)
class Event:
    """Something that the mechanism did.

    With a floating base, `position` starts with the base's position and quaternion (7), and the velocities
    and momenta with its linear and angular part (6), in world axes. The joints follow,
    and then the bases of the further bodies that float, of those that are there at that time.

    Attributes:
        time: When it happened [s].
        kind: "engage", "release", "stick", "slip", "limit" or "break".
        commanded: When it was asked for [s]; None for stick, slip, limit and break.
        switch: The switch's name; None for a joint's own limit or friction.
        joint: The joint's name; None for a switch that acts on a link.
        impulse: One value for each motion that the switch or limit forbids [N·m·s or N·s]. Where switches
            overlap, the split between them is not unique, and this is the least-norm one.
        energy_lost: The kinetic energy that the jump took [J]; 0 where there is none.
        position: The pose at that instant.
        velocity_before: v just before it.
        velocity_after: v just after it.
        momentum_before: M v just before it.
        momentum_after: M v just after it.
    """

    time: float
    kind: Kind
    commanded: float | None
    switch: str | None
    joint: str | None
    impulse: Array
    energy_lost: float
    position: Array
    velocity_before: Array
    velocity_after: Array
    momentum_before: Array
    momentum_after: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A run's N samples and its events. A sample at an event's instant shows the state after it.

    `result["joint1.position"]` gives one of the `columns`, (N,) in SI units.

    Attributes:
        joints: The names of the n columns.
        prismatic: The joints among them that slide, in metres and newtons.
        engine: "pybullet" or "standalone".
        rule: "consistent", or "naive" for a run made only for comparison.
        time: (N,) [s]. The first sample is the start and the last one the end.
        position: (N, n) [rad, or m].
        velocity: (N, n) [rad/s, or m/s].
        momentum: (N, n): the joints' part of M v.
        drive_torque: (N, n): from drives, and from all that acted in PyBullet.
        brake_torque: (N, n): from brakes, locks, limits and joint friction.
        peak_torque: (n,): the greatest size of those two together, between samples too. Jumps are not in it.
        kinetic_energy: (N,) [J].
        potential_energy: (N,) [J], of springs and balancers, and of gravity above a fixed base's origin or else
            the world's.
        base: (N, 13) for a floating base: position, quaternion, velocity, angular velocity. Else None.
        bodies: By name, the same for each further body that floats. A body's columns here and among the joints
            are NaN while it is not in the run.
        reaction: By switch, (N, 6): the force on its link and the torque about that link's origin, in world axes.
        events: What the mechanism did, in order of time.
        absorbed: The energy that each switch took, by friction or in jumps [J].
        rest_time: Since when nothing has moved [s]; None if something still moves at the end.
        link_log: What passed between the run and its rig, as JSON-ready records. Empty without a rig.
        interrupted: Whether Ctrl-C cut the run short.
    """

    joints: tuple[str, ...]
    prismatic: tuple[str, ...]
    engine: str
    rule: str
    time: Array = field(repr=False)
    position: Array = field(repr=False)
    velocity: Array = field(repr=False)
    momentum: Array = field(repr=False)
    drive_torque: Array = field(repr=False)
    brake_torque: Array = field(repr=False)
    peak_torque: Array = field(repr=False)
    kinetic_energy: Array = field(repr=False)
    potential_energy: Array = field(repr=False)
    base: Array | None = field(repr=False)
    events: tuple[Event, ...] = field(repr=False)
    absorbed: Mapping[str, float]
    rest_time: float | None
    bodies: Mapping[str, Array] = field(default_factory=dict, repr=False)
    reaction: Mapping[str, Array] = field(default_factory=dict, repr=False)
    link_log: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)
    interrupted: bool = field(default=False, repr=False)
    _scene: Scene | None = field(default=None, repr=False, compare=False)

    __iter__ = None  # Or Python would iterate by asking for the columns 0, 1, ...

    def __getitem__(self, name: str) -> Array:
        from .result_file import columns_of

        columns = columns_of(self)
        if not isinstance(name, str) or name not in columns:
            raise UnknownColumn(f"The result has no column {name!r}. {choices(name, columns)}")
        return columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns, as in trajectory.csv but without their units."""
        from .result_file import columns_of

        return tuple(columns_of(self))

    def to_dataframe(self) -> DataFrame:
        """Return a copy of the columns as a pandas table, indexed by time."""
        from .result_file import columns_of

        try:
            import pandas
        except ImportError:
            raise InputError("to_dataframe needs pandas. Run: pip install pandas") from None
        return pandas.DataFrame(columns_of(self)).set_index("time")

    def plot(self, path: PathLike | None = None, *, scenario: Scenario | None = None) -> Figure:
        """Return a matplotlib figure of the switches, motion and energy over time, and save it if given a path.

        `scenario` gives a title to a result that was loaded from a folder.
        """
        from .._plots.trajectory import draw_run

        return draw_run(_with_scene(self, scenario), path)

    def animate(self, path: PathLike, *, scenario: Scenario | None = None) -> None:
        """Write the run as a GIF, with no display needed. A body whose shapes are not known is a stick figure.

        A result that was loaded from a folder needs its `scenario`.
        """
        from .._plots.animation import animate

        animate(_with_scene(self, scenario), path)

    @property
    def final(self) -> dict[str, dict[str, Any]]:
        """The last sample: `position` and `velocity` by joint name, `base` if it floats, and further `bodies`."""
        final: dict[str, dict[str, Any]] = {
            key: {
                name: x for name, x in zip(self.joints, table[-1].tolist(), strict=True) if not math.isnan(x)
            }
            for key, table in (("position", self.position), ("velocity", self.velocity))
        }
        if self.base is not None:
            final["base"] = _last_base(self.base)
        if self.bodies:
            final["bodies"] = {
                name: _last_base(x) for name, x in self.bodies.items() if not math.isnan(x[-1, 0])
            }
        return final

    @classmethod
    def load(cls, folder: PathLike) -> Result:
        """Read a result that `save` or `vtm-bullet run --out` wrote."""
        from .result_file import read_result

        return read_result(folder)

    def save(self, folder: PathLike) -> None:
        """Write the trajectory (CSV) and the events (JSON) into a folder."""
        from .result_file import write_result

        write_result(self, folder)


def scene_in(result: Result) -> Scene | None:
    """Return a result's scene. One from a folder has none."""
    return result._scene  # noqa: SLF001


def _with_scene(result: Result, scenario: Scenario | None) -> Result:
    if scenario is None:
        return result
    if not isinstance(scenario, Scenario):
        raise FieldError(("scenario",), f"is {scenario!r}. Give a Scenario, such as Scenario.load(path).")
    floating = {name for name, body in bodies_of(scenario).items() if body.base.floating}
    for what, its, ours in (
        ("joints", forest_of(scenario).joint_names, result.joints),
        ("floating bodies", floating, [*result.bodies, *[MAIN] * (result.base is not None)]),
        ("switches", scenario.switches, result.absorbed),
    ):
        if odd := sorted(name or "the main one" for name in set(its) ^ set(ours)):
            problem = (
                f"is not this run's: they differ in the {what} ({listed(odd)}). Give the one that was run."
            )
            raise FieldError(("scenario",), problem)
    return replace(result, _scene=scene_of(scenario))


def _last_base(samples: Array) -> dict[str, list[float]]:
    return {name: samples[-1, columns].tolist() for name, columns in BASE_COLUMNS.items()}
