"""A study: the arm, its drives and brakes, the stops to try, and the limits that they must meet."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..._common import values
from ..._common.errors import FieldError
from ..._common.files import PathLike
from ..._common.values import Vector, by_name
from ..._formats.yaml_file import read_yaml
from ..._model.model import Model, robot_of
from ..._model.mounting import Base, Payload
from ..._model.parts import ORIGIN
from ..._model.robot import GRAVITY, Robot
from ..._model.switches import Brake
from ..._scenario.scenario import Scenario, tool_link
from .checks import check_study
from .inputs import changed
from .keys import SCHEMA as SCHEMA
from .search import Search
from .sections import CATEGORIES, THIRDS, Axis, Limits, Program, Separation, Table, distinct, listed, section

# A shorter time [s], unless it is 0, is raised to this: a drive's reference over it would be rounding error.
SHORTEST_REACTION = 1e-6


def fingers(robot: Robot) -> set[str]:
    """Return the joints of parallel grippers: slides on one link, of which one mimics the other."""
    slides = {
        k.joint.name: (k.parent, k.joint.mimic)
        for k in robot.links
        if k.joint and k.joint.kind == "prismatic"
    }
    return {
        each
        for name, (parent, mimic) in slides.items()
        if mimic and slides.get(mimic.joint) == (parent, None)
        for each in (name, mimic.joint)
    }


def outermost_link(robot: Robot) -> str:
    """Return the last link with the most joints before it, fingers aside. A URDF's last may be on the base."""
    gripping, depths = fingers(robot), [0.0]
    for link in robot.links[1:]:
        assert link.joint is not None
        step = -0.5 if link.joint.name in gripping else link.joint.kind != "fixed"
        depths.append(depths[link.parent] + step)
    return robot.link_names[max(range(len(depths)), key=lambda k: (depths[k], k))]


@dataclass(frozen=True, eq=False)
class Study:
    """An emergency-stop study. The arguments are the file's keys, with SI numbers and dicts for its parts.

        Study(model, reaction_time=0.02, joints={"joint1": {"brake": {"torque": 900, "delay": 0.03}}})

    `source` is the file that it was read from, if any.
    """

    model: Model
    _: KW_ONLY
    reaction_time: float
    joints: Mapping[str, Any]
    description: str = ""
    gravity: Vector = GRAVITY
    base: Base = field(default_factory=Base)
    payload: Payload | None = None
    tool: str | None = None
    tool_point: Vector = ORIGIN
    categories: Sequence[int] = CATEGORIES
    ideal_locks: bool = False
    table: Any = True
    program: Any = None
    search: Any = None
    separation: Any = None
    limits: Any = field(default_factory=Limits)
    sources: Mapping[str, str] = field(default_factory=dict)
    duration: float = 3.0
    step: float = 1e-3
    source: Path | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model):
            raise FieldError(("model",), f"is {self.model!r}. Give Model.from_urdf(...).")
        joints = by_name(self.joints, "joints").items()
        table = {} if self.table is True else self.table
        reaction = values.number(self.reaction_time, "reaction_time", least=0)
        values.store(
            self,
            reaction_time=reaction and max(reaction, SHORTEST_REACTION),
            joints={name: section(Axis, axis, "joints", name) for name, axis in joints},
            base=section(Base, self.base, "base"),
            categories=distinct(listed(self.categories, "categories"), "categories"),
            ideal_locks=values.flag(self.ideal_locks, "ideal_locks"),
            table=False if table is False else section(Table, table, "table"),
            limits=section(Limits, self.limits, "limits"),
        )
        optional = {"payload": Payload, "program": Program, "search": Search, "separation": Separation}
        for name, kind in optional.items():
            if getattr(self, name) is not None:
                values.store(self, **{name: section(kind, getattr(self, name), name)})
        check_study(self)

    @classmethod
    def load(cls, source: PathLike, *, package_path: Sequence[PathLike] = ()) -> Study:
        """Read a study file, or a bundled study by its name. `package_path` is as in `Model.from_urdf`."""
        from .file import read_study

        return read_study(source, package_path=package_path)

    def save(self, path: PathLike) -> None:
        """Write a study file that `load` reads back."""
        from .file import write_study

        write_study(self, path)

    def with_values(self, changes: Mapping[str, Any]) -> Study:
        """Return a checked copy with other values, named by key: {"joints.joint1.brake.torque": 800}."""
        return changed(self, by_name(changes, "changes"))

    @cached_property
    def _standing(self) -> Scenario:
        """The fully loaded arm at rest, with its brakes open: what every stop is derived from."""
        axes = {name: self._axis(name) for name in self.model.joints}
        limits = {name: axis.limits for name, axis in axes.items() if axis.limits is not None}
        ranges = dict(zip(self.model.joints, self.model.limits.tolist(), strict=True)) | limits
        leaders = [joint.name for joint in robot_of(self.model).movable if not joint.mimic]
        try:
            return Scenario(
                self.model,
                duration=self.duration,
                step=self.step,
                gravity=self.gravity,
                base=self.base,
                payload=self.payload,
                tool=self.tool or (None if self.payload else outermost_link(robot_of(self.model))),
                tool_point=self.tool_point,
                q={name: min(max(0.0, ranges[name][0]), ranges[name][1]) for name in leaders},
                rotor_inertia={name: axis.rotor for name, axis in axes.items()},
                friction={name: axis.friction for name, axis in axes.items()},
                damping={name: axis.damping for name, axis in axes.items()},
                limits=limits,
            )
        except FieldError as error:
            by_joint = error.path[0] in ("limits", "q")
            raise FieldError(
                ("joints", error.path[1], "limits") if by_joint else error.path, error.problem
            ) from None

    @cached_property
    def _brakes(self) -> dict[str, Brake]:
        """The brakes, seen at their joints, by joint name."""
        return {name: brake for name in self.model.joints if (brake := self._axis(name).brake_on(name))}

    @cached_property
    def _closing_time(self) -> float:
        """From the command until every brake is fully closed [s]."""
        return max((brake.delay + brake.rise for brake in self._brakes.values()), default=0.0)

    @cached_property
    def _driven(self) -> tuple[str, ...]:
        """The joints that have a drive: all that are neither rigid nor follow another."""
        return tuple(
            j.name for j in robot_of(self.model).movable if not j.mimic and not self._axis(j.name).rigid
        )

    @cached_property
    def _chain(self) -> tuple[str, ...]:
        """The driven joints from the base to the tool."""
        names, link = (
            [],
            robot_of(self.model).links[robot_of(self.model).link_index(tool_link(self._standing))],
        )
        while link.joint:
            names.append(link.joint.name)
            link = robot_of(self.model).links[link.parent]
        return tuple(name for name in reversed(names) if name in self._driven)

    @property
    def _main_axes(self) -> Sequence[str]:
        """The first three joints. With seven or more, a roll or a rail makes the elbow the fourth."""
        return self._chain[: 4 if len(self._chain) > 6 else 3]

    @property
    def _table_joints(self) -> Sequence[str]:
        return self.table.joints or self._main_axes

    @property
    def _loads(self) -> Sequence[float]:
        return self.table.loads or (THIRDS if self.payload else (1.0,))

    def _axis(self, joint: str) -> Axis:
        return self.joints.get(joint) or Axis()

    def _speed(self, joint: str) -> float:
        """Return a joint's 100% speed; infinite if neither the study nor the URDF gives one."""
        return self._axis(joint).speed or robot_of(self.model).joint(joint).speed or math.inf

    def _drive_torque(self, joint: str) -> float:
        """Return the most that a joint's drive gives; infinite if neither the study nor the URDF says."""
        effort = robot_of(self.model).joint(joint).effort
        return self._axis(joint).drive_torque or effort or math.inf

    def _override(self, key: str, joint: str, extension: float) -> Any:
        """Return the user's "position" or "direction" for these rows of the table, or None."""
        fitting = (
            p for p in self.table.poses if p.joint in (None, joint) and p.extension in (None, extension)
        )
        return next((getattr(p, key) for p in reversed(list(fitting)) if getattr(p, key) is not None), None)

    @contextmanager
    def _locating(self) -> Iterator[None]:
        """Give a `FieldError` that is found only during the run its line in the study's file."""
        try:
            yield
        except FieldError as error:
            if self.source is None or not self.source.is_file():
                raise
            raise read_yaml(self.source).at(*error.path).error(error.problem) from None
