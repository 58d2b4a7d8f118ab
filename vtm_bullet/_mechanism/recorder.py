"""Collects a run's samples, and makes its `Result`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from .._common import values
from .._common.values import Array
from .._model.forest import MAIN
from .._model.robot import Robot
from .._physics.dynamics import BASE_Q, BASE_V
from .._scenario.result import Cast, Result, Scene
from .mechanism import Mechanism

BLOCK = 1024
_BY_JOINT = ("position", "velocity", "momentum", "drive_torque", "brake_torque")


class _Columns(NamedTuple):
    """What a sample has: see `integrator._sample`."""

    joints: tuple[str, ...]
    floating: tuple[str, ...]
    switches: tuple[str, ...]

    @property
    def keys(self) -> list[object]:
        """One for each number."""
        return [
            *range(3),
            *((key, joint) for key in _BY_JOINT for joint in self.joints),
            *(("base", body, k) for body in self.floating for k in range(BASE_Q + BASE_V)),
            *(("load", switch, k) for switch in self.switches for k in range(6)),
        ]


class Stretch(NamedTuple):
    """Samples that no longer change."""

    columns: _Columns
    samples: Array
    cast: Cast


SavedRecord = tuple[int, tuple[Stretch, ...]]


class Recorder:
    """Keeps the start, every `every`-th step (none if 0) and the present."""

    def __init__(self, mechanism: Mechanism, every: int, scene: Scene | None = None) -> None:
        self._scene = scene
        self._mechanism, self._every, self._steps = mechanism, values.count(every, "record_every"), 0
        self._done: list[Stretch] = []  # Stretches, so that growing or saving never copies what is there.
        self._prismatic: set[str] = set()
        self._peaks: dict[str, float] = {}
        self._filled = 0
        self._start_block()
        self._keep()

    def step(self) -> None:
        """Note that a step has ended."""
        self._steps += 1
        if self._every and self._steps % self._every == 0:
            self._keep()

    @property
    def every(self) -> int:
        return self._every

    @property
    def width(self) -> int:
        """How many numbers a sample has."""
        return len(self._sample)

    def extend(self, steps: int, samples: Array) -> None:
        """Note that so many steps have ended, of which these samples (k, width) are to be kept."""
        self._steps += steps
        while (room := BLOCK - self._filled) < len(samples):
            self._block[self._filled :], samples = samples[:room], samples[room:]
            self._next_block()
        self._block[self._filled : self._filled + len(samples)] = samples
        self._filled += len(samples)

    def amend(self) -> None:
        """Bring the last sample up to date if it is of this instant, after a switch between two steps."""
        if self._filled and self._block[self._filled - 1, 0] == self._sample[0]:
            self._block[self._filled - 1] = self._sample

    def saved(self) -> SavedRecord:
        """Return what `restore` takes."""
        self._peaks = self._peak_torques()
        if self._filled > 1:
            self._done.append(self._stretch(self._block[: self._filled - 1].copy()))
            self._block[0], self._filled = self._block[self._filled - 1], 1
        return self._steps, (*self._done, self._stretch(self._block[:1].copy()))

    def restore(self, saved: SavedRecord) -> None:
        """Go on from a saved record, with the bodies and switches that the mechanism has now."""
        self._steps, (*self._done, last) = saved
        self._start_block()
        if last.samples[0, 0] == self._sample[0]:
            self._keep()
        elif last.columns == self._columns:
            self._block[0], self._filled = last.samples[0], 1
        else:
            self._done.append(last)
            self._keep()

    def result(
        self,
        engine: str,
        link_log: Sequence[Mapping[str, Any]] = (),
        looks: Mapping[str, Robot | None] | None = None,
    ) -> Result:
        """Return the run so far. `looks` is as in a `Scene`, and is for a run that was not given one."""
        mechanism = self._mechanism
        kept = [*self._done, self._stretch(self._block[: self._filled])]
        if kept[-1].samples[-1, 0] < self._sample[0]:
            kept.append(self._stretch(self._sample[None]))
        (joints, floating, switches), samples = _joined(kept)
        n, peaks = len(joints), self._peak_torques()
        widths = [1, 1, 1, *[n] * 5, *[BASE_Q + BASE_V] * len(floating), *[6] * len(switches)]
        time, kinetic, potential, *rest = (
            samples[:, a:b] for a, b in pairwise(accumulate(widths, initial=0))
        )
        bases = dict(zip(floating, rest[5:], strict=False))
        return Result(
            joints=joints,
            prismatic=tuple(name for name in joints if name in self._prismatic),
            engine=engine,
            rule=mechanism.rule,
            time=time[:, 0],
            **dict(zip(_BY_JOINT, rest, strict=False)),  # type: ignore[arg-type]
            peak_torque=np.array([peaks[name] for name in joints]),
            kinetic_energy=kinetic[:, 0],
            potential_energy=potential[:, 0],
            base=bases.pop(MAIN, None),
            bodies=bases,
            reaction=dict(zip(switches, rest[5 + len(floating) :], strict=False)),
            events=tuple(mechanism.events.all),
            absorbed=mechanism.absorbed(),
            rest_time=mechanism.s.rest_since if mechanism.at_rest else None,
            link_log=tuple(link_log),
            _scene=self._scene or Scene([(each.samples[0, 0], each.cast) for each in kept], looks or {}),
        )

    def _stretch(self, samples: Array) -> Stretch:
        now = self._mechanism
        cast = Cast(now.robot, now.floating, now.s.position.tolist(), dict(now.switches))
        return Stretch(self._columns, samples, cast)

    def _peak_torques(self) -> dict[str, float]:
        s = self._mechanism.s
        return self._peaks | dict(
            zip(self._mechanism.robot.joint_names, s.peak[s.joints].tolist(), strict=True)
        )

    def _start_block(self) -> None:
        mechanism = self._mechanism
        floating = tuple(span.name for span in mechanism.spans if span.twist)
        self._columns = _Columns(mechanism.robot.joint_names, floating, tuple(mechanism.switches))
        self._prismatic |= {joint.name for joint in mechanism.robot.movable if joint.kind == "prismatic"}
        width = (
            3
            + 5 * len(self._columns.joints)
            + (BASE_Q + BASE_V) * len(floating)
            + 6 * len(mechanism.switches)
        )
        self._sample = mechanism.s.sample[:width]
        self._block, self._filled = np.empty((BLOCK, width)), 0

    def _keep(self) -> None:
        if self._filled == BLOCK:
            self._next_block()
        self._block[self._filled] = self._sample
        self._filled += 1

    def _next_block(self) -> None:
        self._done.append(self._stretch(self._block))
        self._block, self._filled = np.empty_like(self._block), 0


def _joined(stretches: Sequence[Stretch]) -> tuple[_Columns, Array]:
    """Return the samples as one table. A body that is not there has NaN, and such a switch carries nothing."""
    layouts = list(dict.fromkeys(each.columns for each in stretches))
    if len(layouts) == 1:
        return layouts[0], np.vstack([each.samples for each in stretches])
    columns = _Columns(*(tuple(dict.fromkeys(sum(names, ()))) for names in zip(*layouts, strict=True)))
    places = {key: k for k, key in enumerate(columns.keys)}
    samples, row = np.full((sum(len(each.samples) for each in stretches), len(places)), np.nan), 0
    samples[:, len(places) - 6 * len(columns.switches) :] = 0.0
    into = {layout: [places[key] for key in layout.keys] for layout in layouts}
    for layout, block, _ in stretches:
        samples[row : row + len(block), into[layout]] = block
        row += len(block)
    return columns, samples
