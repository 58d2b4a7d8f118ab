"""Reading a maker's stopping table. What could mean two things is refused."""

from __future__ import annotations

import math
import re
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ...._common.errors import FieldError, choices, listed
from ...._common.files import MEGABYTE, PathLike
from ...._formats import units
from ...._formats.node import folded
from ...._formats.table_file import Column, CsvTable, read_table
from ...._formats.units import ANGLE, ANGULAR_SPEED, FRACTION, MASS, TIME, Dimension, quoted
from ...study.arm import StudiedArm

TITLES = {
    "category": ("category", "stop_category"),
    "joint": ("joint", "axis"),
    "load": ("load", "payload", "load_pct", "payload_pct"),
    "extension": ("extension", "extension_pct"),
    "speed": ("speed", "override", "speed_pct", "override_pct"),
    "speed_limit": ("speed_limit",),
    "angle": ("angle", "stopping_angle", "stopping angle"),
    "distance": ("distance", "stopping_distance", "stopping distance"),
    "time": ("time", "stopping_time", "stopping time"),
    "direction": ("direction",),
    "robot": ("robot",),
}
REMARKS = ("", "note", "notes", "comment", "comments", "source")
DIRECTIONS = {
    "": None,
    "worse": None,
    "positive": 1,
    "+": 1,
    "+1": 1,
    "1": 1,
    "negative": -1,
    "-": -1,
    "-1": -1,
}
TIMES = (0.005, 30.0)  # s; beyond these a unit has slipped
# Travel over speed × time is 0.1 to 0.7 in real tables, and 57 times less where radians are called degrees.
LEAST_FILL = 0.02
# A speed this near to the joint's is that speed, rounded.
SAME_SPEED = 0.998

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False)
class PaperRow:
    """One published stop in SI. Load, extension and speed are shares; `direction` is 1, -1 or not stated."""

    line: int
    category: int
    joint: str
    load: float
    extension: float
    speed: float
    direction: int | None
    angle: float
    time: float


@dataclass(frozen=True)
class Paper:
    """A table as read. `speeds` has each axis's 100%, of which the rows' speeds are shares."""

    table: CsvTable
    rows: Sequence[PaperRow]
    speeds: Mapping[str, float]
    notes: Sequence[str]


def read_paper(path: PathLike, arm: StudiedArm) -> Paper:
    """Read the table for this arm."""
    return _PaperReader(read_table(path, limit=MEGABYTE), arm).paper()


class _PaperReader:
    def __init__(self, table: CsvTable, arm: StudiedArm) -> None:
        self.table, self.arm, self.count = table, arm, len(table.lines)
        self.notes: list[str] = []
        self.columns = {
            key: replace(found, unit=found.unit or "%") if folded(found.name).endswith("_pct") else found
            for key, titles in TITLES.items()
            if (found := table.find(*titles))
        }

    def paper(self) -> Paper:
        self._check_columns()
        cells = self.table.texts(self.columns["joint"])
        joints = [self._joint(k, cell) for k, cell in enumerate(cells)]
        speeds, shares = self._speeds(joints)
        given = (self._categories(), joints, self._loads(), self._shares("extension"), shares)
        found = (self._directions(), self._travels(joints), self._times())
        rows = [PaperRow(*each) for each in zip(self.table.lines, *given, *found, strict=True)]
        fill = statistics.median(row.angle / (row.speed * speeds[row.joint] * row.time) for row in rows)
        if fill < LEAST_FILL:
            problem = f"these stops travel only {fill:.1%} of speed × time, where real ones travel 10 to 70%."
            raise self.table.error(None, f"{problem} Check the units in the header, and the joints' speeds.")
        return Paper(self.table, rows, speeds, self.notes)

    def _check_columns(self) -> None:
        table, columns = self.table, self.columns
        for key in ("joint", "time", *(() if "distance" in columns else ("angle",))):
            columns[key] = columns.get(key) or table.column(key)
        if "robot" in columns and len(robots := dict.fromkeys(table.texts(columns["robot"]))) > 1:
            names = listed([quoted(each) for each in robots])
            raise table.error(None, f"the table holds several robots: {names}. Keep the rows of the study's.")
        used = {column.index for column in columns.values()}
        others = [
            quoted(c.title) for c in table.columns if c.index not in used and folded(c.name) not in REMARKS
        ]
        absent = [key for key in ("load", "extension", "speed") if key not in columns]
        if others and absent:
            raise table.error(
                None,
                f"the column {others[0]} is not known, and may be the {' or '.join(absent)}, which would count as "
                f'100%. Delete it, or rename it, such as "{absent[-1]} [%]".',
            )
        if others:
            self.notes.append(f"These columns are not read: {listed(others)}.")
        if absent:
            self.notes.append(f"The table gives no {' or '.join(absent)}, so every row counts as 100% of it.")

    def _joint(self, k: int, cell: str) -> str:
        arm = self.arm
        # A joint that the study holds rigid keeps its number.
        numbered = [
            j.name
            for j in (link.joint for link in arm.to_tool)
            if j and (j.name in arm.own_axes or (j.kind == "revolute" and arm.axes[j.name].given.rigid))
        ]
        by_number = {str(n): name for n, name in enumerate(numbered, 1)}
        counted = by_number.get(
            _whole(cell if cell in arm.axes else re.sub(r"(?i)^(a|j|axis|joint) ?", "", cell))
        )
        if cell in arm.axes and counted not in (None, cell):
            raise self.table.error(
                k, f"the joint {quoted(cell)} is a name, but also the number of {counted}."
            )
        name = counted or cell
        if name not in arm.driven:
            valid = f"{choices(name, arm.driven)} Or give a number from 1 to {len(numbered)}."
            raise self.table.error(k, f"the joint {quoted(cell)} is not a driven joint of the study. {valid}")
        return name

    def _categories(self) -> list[int]:
        if "category" not in self.columns:
            (only, *others) = self.arm.study.categories
            if others:
                raise self.table.error(None, 'the header has no column "category". Add it, with 0, 1 or 2.')
            self.notes.append(
                f"The table gives no category, so every row counts as the study's, which is {only}."
            )
            return [only] * self.count
        return self._words(
            "category", {f"{word}{k}": k for word in ("", "stop ") for k in range(3)}, "0, 1 or 2"
        )

    def _directions(self) -> list[int | None]:
        if "direction" not in self.columns:
            return [None] * self.count
        return self._words("direction", DIRECTIONS, "positive, negative or worse")

    def _words(self, key: str, meanings: Mapping[str, _T], wanted: str) -> list[_T]:
        cells = self.table.texts(self.columns[key])
        words = [_whole(cell).casefold().replace("−", "-") for cell in cells]
        for k, word in enumerate(words):
            if word not in meanings:
                raise self.table.error(k, f"the {key} is {quoted(cells[k])}. Give {wanted}.")
        return [meanings[word] for word in words]

    def _loads(self) -> list[float]:
        column, payload = self.columns.get("load"), self.arm.study.payload
        mass = payload.mass if payload else 0.0
        if column is None or MASS.size_of(column.unit) is None:
            loads = self._shares("load")
            if not payload and min(loads) < 1:
                problem = "the load is a share of the payload, but the study has none. Give it the rated one."
                raise self.table.error(loads.index(min(loads)), problem)
            self.notes.append(
                f"100% load is taken to be the study's payload of {mass:g} kg. It must be the maker's."
            )
            return loads
        masses = self._numbers("load", MASS, zero=True)
        if max(masses) > mass * (1 + 1e-9):
            raise self.table.error(
                masses.index(max(masses)),
                f"the load is {max(masses):g} kg, but the study's payload is {mass:g} kg. Give it the table's "
                "greatest; program.load and table.loads then take your own share of that.",
            )
        return [round(each / mass, 4) if mass else 1.0 for each in masses]

    def _speeds(self, joints: Sequence[str]) -> tuple[dict[str, float], list[float]]:
        """Return each axis's 100%, which rises to the table's fastest; and each row's share of it."""
        full = {name: self.arm.axes[name].speed for name in joints}
        column = self.columns.get("speed")
        if column and column.unit and FRACTION.size_of(column.unit) is None:
            if "speed_limit" in self.columns:
                problem = f"speed_limit is the 100% of a speed in %, but {quoted(column.title)} is not one."
                raise self.table.error(None, f"{problem} Keep one of the two.")
            speeds = self._at_joints("speed", ANGULAR_SPEED, joints)
        elif "speed_limit" in self.columns:
            limits = self._at_joints("speed_limit", ANGULAR_SPEED, joints)
            speeds = [limit * share for limit, share in zip(limits, self._shares("speed"), strict=True)]
        else:
            for name in (name for name, speed in full.items() if speed == math.inf):
                raise FieldError(
                    ("joints", name, "speed"), "is missing, and the URDF gives no velocity. Add it."
                )
            stated = ", ".join(f"{self._speed_text(name, speed)} for {name}" for name, speed in full.items())
            self.notes.append(f"100% speed is taken to be {stated}. It must be the maker's.")
            return full, self._shares("speed")
        for name, own in full.items():
            fastest = max(speed for joint, speed in zip(joints, speeds, strict=True) if joint == name)
            full[name] = own if SAME_SPEED * fastest <= own < math.inf else fastest
        shares = (speed / full[joint] for joint, speed in zip(joints, speeds, strict=True))
        return full, [1.0 if share >= SAME_SPEED else float(f"{share:.4g}") for share in shares]

    def _speed_text(self, joint: str, speed: float) -> str:
        return f"{speed:.4g} m/s" if self.arm.axes[joint].prismatic else f"{math.degrees(speed):.4g} deg/s"

    def _travels(self, joints: Sequence[str]) -> list[float]:
        if len(keys := [key for key in ("angle", "distance") if key in self.columns]) == 1:
            return self._at_joints(keys[0], ANGLE, joints)
        travels, sliding = [], [self.arm.axes[name].prismatic for name in joints]
        if len(set(sliding)) == 1:
            self.notes.append(f"The column {quoted(self.columns[keys[not sliding[0]]].title)} is not read.")
            return self._at_joints(keys[sliding[0]], ANGLE, joints)
        for k, slides in enumerate(sliding):
            column, dimension = self.columns[keys[slides]], units.at_joint(ANGLE, prismatic=slides)
            self._require_unit(column, dimension)
            try:
                travels.append(units.quantity(f"{self.table.texts(column)[k]} {column.unit}", dimension))
            except FieldError as error:
                raise self.table.error(k, f"{quoted(column.title)} {error.problem}") from None
        return self._checked("angle or distance", travels)

    def _times(self) -> list[float]:
        times = self._checked("time", self.table.numbers(self.columns["time"], TIME).tolist())
        for k, time in enumerate(times):
            if not TIMES[0] <= time <= TIMES[1]:
                problem = f'the time is {time:g} s. Check its unit in the header: "time [ms]" or "time [s]".'
                raise self.table.error(k, problem)
        return times

    def _shares(self, key: str) -> list[float]:
        if key not in self.columns:
            return [1.0] * self.count
        shares = self._numbers(key, FRACTION, zero=key == "load")
        if max(shares) > 1:
            raise self.table.error(
                shares.index(max(shares)), f"the {key} is {max(shares):.1%}. Give at most 100%."
            )
        # A spreadsheet's 0.33 under "%" is 33%, and would pass for a third of one percent.
        if 0 < max(shares) <= 0.01:
            raise self.table.error(None, f"the {key} is never above 1%. Write 100 for 100%.")
        return shares

    def _at_joints(self, key: str, angular: Dimension, joints: Sequence[str]) -> list[float]:
        """Return a column whose one unit must suit every row's joint."""
        column = self.columns[key]
        kinds = [units.at_joint(angular, prismatic=self.arm.axes[name].prismatic) for name in joints]
        for k, kind in enumerate(kinds):
            if units.dimension_of(column.unit) in {angular, units.LINEAR[angular]} - {kind}:
                raise self.table.error(
                    k,
                    f"{quoted(column.title)} does not suit {joints[k]}, whose own motion is {kind.name}. Give "
                    'turning joints under "angle [deg]", slides under "distance [mm]", and speeds in %.',
                )
        return self._numbers(key, kinds[0])

    def _numbers(self, key: str, dimension: Dimension, *, zero: bool = False) -> list[float]:
        self._require_unit(self.columns[key], dimension)
        return self._checked(key, self.table.numbers(self.columns[key], dimension).tolist(), zero=zero)

    def _require_unit(self, column: Column, dimension: Dimension) -> None:
        if not column.unit:
            unit = "%" if dimension is FRACTION else units.unit_of(dimension.example)
            problem = f'{quoted(column.title)} has no unit, and makers differ. Add it, as in "{column.name} [{unit}]".'
            raise self.table.error(None, problem)

    def _checked(self, key: str, numbers: list[float], *, zero: bool = False) -> list[float]:
        for k, number in enumerate(numbers):
            if number < 0 or not (number or zero):
                raise self.table.error(
                    k, f"the {key} is {'below 0' if number else 0}. Give a figure above 0."
                )
        return numbers


def _whole(cell: str) -> str:
    """Return "1" for a spreadsheet's "1.0"."""
    return re.sub(r"^([-+]?[0-9]+)[.,]0+$", r"\1", cell)
