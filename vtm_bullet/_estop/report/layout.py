"""The cell as it is drawn: the envelope, and the outlines of the robot, its reach, the zones and the safeguards."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np
import shapely

from ..._common.errors import InputError
from ..._common.values import Array
from ..cell.bodies import Carried, link_solids, tool_solids
from ..cell.envelope import Envelope, Sheet
from ..cell.frames import body_frames, on_bodies
from ..cell.solids import Solid, solid_of
from ..stops.between import BETWEEN, KEPT_APART, sheet_of
from ..stops.program import ProgramStops, by_case
from ..stops.rows import Row, stop_of, strays
from ..study.forms import Form, Zone, payload_forms
from ..study.keys import zones_of
from ..validation import Validation, evidence_of

# No point of an arm is taken to speed up faster than this [m/s²], between two poses that are kept.
JOLT = 150.0
ARC = 32  # chords in a quarter circle
THIN = 0.002  # m; a sheet that is seen edge on is drawn twice this thick

_LAYOUTS: WeakKeyDictionary[Validation, Layout] = WeakKeyDictionary()


def layout_of(validation: Validation) -> Layout:
    """Return a validation's layout. Its report and its exports share one, since the envelope takes seconds."""
    if validation not in _LAYOUTS:
        _LAYOUTS[validation] = Layout(validation)
    return _LAYOUTS[validation]


class Layout:
    """One validation's cell. All is in metres and in world axes.

    Attributes:
        lacking: The moving links without shapes, which the envelope leaves out.
        is_drawn: Whether there is a cell to draw.
        start: (n,) the pose in which the robot is shown, with a payload of the shapes `forms`.
    """

    def __init__(self, validation: Validation) -> None:
        evidence, self.study = evidence_of(validation), validation.study
        self.gauge, self.along, self.arm = evidence.gauge, evidence.along, evidence.arm
        self.safeguards, self.zones = validation.safeguards, validation.zones
        self._links, self.lacking = link_solids(self.arm)
        self.is_drawn = bool(self.safeguards or self.zones or (self.along and not self.lacking))
        self.start, self.forms = self.arm.coupled(self.arm.at_rest.q), payload_forms(self.study.payload)
        if self.along:
            self.start = self.arm.coupled(self.along.cycle.trajectory.at(np.zeros(1))[0][0])
            self.forms = self.along.cycle.phases[0].forms

    @cached_property
    def envelope(self) -> Envelope | None:
        """What the arm sweeps in its program and in the stops that count and end."""
        if not self.along:
            return None
        sag = JOLT * max(self.study.step, KEPT_APART) ** 2 / 8
        return Envelope(
            self.arm, _sheets(self.along, self._rows), sag + BETWEEN * any(map(strays, self._rows))
        )

    @property
    def flagged(self) -> Row | None:
        """A stop that counts and has no proper end, so that the envelope cannot hold it."""
        return next((row for row in self._rows if row.status != "rest"), None)

    @property
    def reach(self) -> shapely.Geometry | None:
        """The floor under all that the arm can reach, if a safeguard stands against that."""
        return self.gauge.reach if any(each.hazard == "reach" for each in self.safeguards.values()) else None

    @cached_property
    def contours(self) -> dict[str, shapely.Geometry]:
        """By safeguard, the floor within its required distance of its hazard, unless that is unbounded."""
        hazards = {"reach": self.reach, "program": self.envelope and self.envelope.outline}
        return {
            name: hazard.buffer(each.required / math.cos(math.pi / 4 / ARC), quad_segs=ARC)
            for name, each in self.safeguards.items()
            if each.required is not None and each.actual is not None and (hazard := hazards[each.hazard])
        }

    @cached_property
    def base(self) -> list[Carried]:
        """The shapes of the links that never move. They are only drawn, so one that is unreadable is left out."""
        found = []
        for link in (link for link in self.arm.robot.links if not self.arm.robot.frame(link.name).body):
            with suppress(InputError):
                found += [Carried(solid_of(shape), link.name, link.name, ()) for shape in link.collisions]
        return found

    def parts(self, forms: tuple[Form, ...]) -> list[tuple[int, str, Solid]]:
        """Return all of the robot's solids with a payload of these shapes, as `on_bodies` does."""
        return list(on_bodies(self.arm, [*self.base, *self._links, *tool_solids(self.arm, forms)]))

    def robot(self, view: list[int]) -> shapely.Geometry:
        """Return the robot in its starting pose, on these two world axes."""
        frames = [each[..., 0] for each in body_frames(self.arm, self.start[None])]
        solids = (x.placed(frames[body][3], frames[body][:3].T) for body, _, x in self.parts(self.forms))
        return shapely.union_all([shadow(each, view) for each in solids])

    def solid_zones(self) -> dict[str, Solid]:
        """Return the zones that are not planes."""
        targets = {
            name: solids[0][0] for (name, is_edge), solids in self.gauge.targets.items() if not is_edge
        }
        return {name: targets[name] for name, zone in zones_of(self.study).items() if not zone.normal}

    def _plane_line(self, zone: Zone, view: list[int]) -> tuple[Array, Array] | None:
        """Return a plane's point nearest to the envelope, and its normal; or None if it is seen face on.

        A slanted one is cut at the envelope's end that is nearer to it.
        """
        normal, point, (depth,) = np.array(zone.normal), np.array(zone.point), {0, 1, 2} - {*view}
        # In one of the two views, at least half of the normal shows.
        if (shown := float(np.linalg.norm(normal[view]))) < 0.5:
            return None
        assert self.envelope is not None
        middle = self.envelope.bounds.mean(axis=0)
        middle[depth] = self.envelope.bounds[int(normal[depth] < 0), depth]
        out = normal[view] / shown
        return middle[view] - out * (normal @ (middle - point)) / shown, out

    def footprints(self, view: list[int]) -> tuple[dict[str, shapely.Geometry], shapely.Geometry]:
        """Return each zone that can be seen on these two world axes, and a box about the whole cell."""
        found = {name: shadow(solid, view) for name, solid in self.solid_zones().items()}
        points = [shapely.get_coordinates(each) for each in (*found.values(), self.robot(view))]
        if view == [0, 1]:
            points += [np.array(guard.edge) for guard in self.study.safeguards.values()]
            points += [shapely.get_coordinates(each) for each in (*self.contours.values(), self.reach)]
        planes = {
            name: self._plane_line(zone, view) for name, zone in zones_of(self.study).items() if zone.normal
        }
        points += [line[0][None] for line in planes.values() if line]
        points += [self.envelope.bounds[:, view]] if self.envelope else []
        every = np.vstack(points)
        room = 0.06 * np.ptp(every, axis=0).max()
        frame = shapely.box(*every.min(axis=0) - room, *every.max(axis=0) + room)
        return found | {
            name: behind(*line, frame.length) & frame for name, line in planes.items() if line
        }, frame

    @cached_property
    def _rows(self) -> list[Row]:
        """The program's stops that count, with those between them that the verdict did not need."""
        if not self.along:
            return []
        self.along.fill_gaps(self.along.cases())
        return [
            row for case, rows in by_case(self.along.rows).items() if self.along.counts(case) for row in rows
        ]


def behind(point: Array, normal: Array, size: float) -> shapely.Polygon:
    """Return a rectangle of this size behind the line with this unit normal through a point."""
    along = size * np.array([-normal[1], normal[0]])
    return shapely.Polygon(
        [point + along, point - along, point - along - size * normal, point + along - size * normal]
    )


def shadow(solid: Solid, view: list[int]) -> shapely.Geometry:
    """Return a solid as it is seen on two world axes."""
    if not solid.surface:
        return shapely.MultiPoint(solid.core[:, view]).convex_hull.buffer(
            max(solid.radius, 1e-6), quad_segs=ARC
        )
    triangles = np.unique(solid.surface.triangles[..., view].round(4), axis=0)
    return (
        shapely.union_all(shapely.convex_hull(shapely.linestrings(triangles)))
        .buffer(THIN, 2)
        .simplify(THIN / 2)
    )


def _sheets(along: ProgramStops, rows: list[Row]) -> dict[tuple[Form, ...], list[Sheet]]:
    """Return the program's path and its stops, by the payload's shapes."""
    arm, cycle = along.arm, along.cycle
    sheets: dict[tuple[Form, ...], list[Array]] = {phase.forms: [] for phase in cycle.phases}
    ends = dict.fromkeys(cycle.phases, 0.0)
    for alike in (each for of_case in by_case(rows).values() for each in along.by_phase(of_case)):
        phase = cycle.phase_at(alike[0].trigger or 0.0)
        ended = [row for row in alike if row.status == "rest"]
        on_path = (_farthest_time(along, row) for row in ended if not strays(row))
        ends[phase] = max([ends[phase], *on_path])
        # Each stop that leaves the path is joined to its neighbours, if they have an end.
        joined = {
            each
            for k, row in enumerate(alike)
            if strays(row)
            for each in alike[max(k - 1, 0) : k + 2]
            if each.status == "rest"
        }
        sheets[phase.forms] += [sheet_of([*run]) for kept, run in groupby(alike, joined.__contains__) if kept]
    for phase, end in ends.items():
        sheets[phase.forms].append(arm.coupled(cycle.trajectory.at(cycle.path(phase, end))[0])[None])
    return sheets


def _farthest_time(along: ProgramStops, row: Row) -> float:
    """Return the time in the program at whose place a stop that keeps to the path ends."""
    stop = stop_of(row)
    reaction = along.arm.with_values(stop.changes).study.reaction_time
    return (row.trigger or 0.0) + reaction + stop.lead + stop.ramp / 2
