"""Measures stops against the cell: how far any link goes, and how near it comes to each zone and safeguard."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from ..._common.values import Array
from ..stops.rows import Row, amended, stop_of
from ..study.arm import StudiedArm
from ..study.forms import Form, payload_forms
from ..study.keys import zones_of
from .travel import Farthest

if TYPE_CHECKING:
    import shapely

    from .keep_out import KeepOut, Targets, Within


class Gauge:
    """One study's shapes, each prepared once. numba and shapely are slow to import, and wait until they are needed.

    Attributes:
        has_targets: Whether a program's stops are measured against anything.
    """

    def __init__(self, arm: StudiedArm) -> None:
        self.arm, study = arm, arm.study
        self.has_targets = bool(zones_of(study)) or any(
            x.hazard == "program" for x in study.safeguards.values()
        )
        self._farthest: dict[tuple[Form, ...], Farthest] = {}
        self._keep_out: dict[tuple[Form, ...], KeepOut] = {}

    @cached_property
    def targets(self) -> Targets:
        from .keep_out import targets_of

        return targets_of(self.arm.study)

    @cached_property
    def reach(self) -> shapely.Geometry:
        """The floor that the arm can be above."""
        from .reach import reach_outline

        return reach_outline(self.arm)

    def forms(self, row: Row) -> tuple[Form, ...]:
        """Return the payload's shapes in a stop."""
        return stop_of(row).forms or payload_forms(self.arm.study.payload)

    def with_travel(self, row: Row, poses: Array) -> Row:
        """Return a row with the travel of the part that goes farthest through its poses (N, n)."""
        travel, link = self.farthest(self.forms(row)).along(poses, row.travel or 0.0)
        return amended(row, travel=travel, travel_link=link)

    def with_clearances(
        self, row: Row, poses: Array, *, may_start_inside: bool = True, within: Within | None = None
    ) -> Row:
        """Return `with_travel`, with the distances to the zones and the safeguards too."""
        row = self.with_travel(row, poses)
        if not self.has_targets:
            return row
        nearest = self.keep_out(self.forms(row)).least(
            poses, may_start_inside=may_start_inside, within=within
        )
        zones = {name: found for (name, is_edge), found in nearest.items() if not is_edge}
        row = amended(row, _nearest={target: found[:2] for target, found in nearest.items()})
        if not zones:
            return row
        zone = min(zones, key=lambda name: zones[name].distance)
        return amended(
            row,
            clearance=zones[zone].distance,
            clearance_link=zones[zone].link,
            clearance_zone=zone,
            clearances={name: found.distance for name, found in zones.items()},
        )

    def prepare(self, forms: tuple[Form, ...]) -> None:
        """Read every file that measuring needs, with a payload of these shapes."""
        forms = forms or payload_forms(self.arm.study.payload)
        self.farthest(forms)
        if self.has_targets:
            self.keep_out(forms)

    def farthest(self, forms: tuple[Form, ...]) -> Farthest:
        """Return what measures travel, with a payload of these shapes."""
        if forms not in self._farthest:
            self._farthest[forms] = Farthest(self.arm, forms)
        return self._farthest[forms]

    def keep_out(self, forms: tuple[Form, ...]) -> KeepOut:
        """Return what measures clearances, likewise."""
        from .keep_out import KeepOut

        if forms not in self._keep_out:
            self._keep_out[forms] = KeepOut(self.arm, self.targets, forms)
        return self._keep_out[forms]
