"""What a result implies for its robot: where the tool was, and when each switch acted."""

from __future__ import annotations

import numpy as np

from .._common.values import Array
from .._model.mounting import Base
from .._scenario.result import BASE_COLUMNS, Result
from .._scenario.scenario import Scenario, tool_link


def base_at(scenario: Scenario, result: Result, sample: int) -> Base:
    """Return the base's pose at a sample."""
    if result.base is None:
        return scenario.base
    pose = {key: tuple(result.base[sample, BASE_COLUMNS[key]]) for key in ("position", "orientation")}
    return Base(floating=True, position=pose["position"], orientation=pose["orientation"])


def tool_at(scenario: Scenario, result: Result, sample: int) -> Array:
    """Return the tool's point (3,) in the world [m] at a sample."""
    base = base_at(scenario, result, sample)
    origin, rotation = scenario.model.link_pose(tool_link(scenario), result.position[sample], base=base)
    return origin + rotation @ scenario.tool_point


def tool_gap(scenario: Scenario, first: Result, second: Result) -> float:
    """Return how far apart the tool ends in two runs [m]."""
    return float(np.linalg.norm(tool_at(scenario, first, -1) - tool_at(scenario, second, -1)))


def engaged_spans(scenario: Scenario, result: Result) -> dict[str, list[tuple[float, float]]]:
    """Return, for each switch, from when to when it acted [s]. A last span may end at infinity."""
    start = float(result.time[0])
    spans = {name: [(start, np.inf)] if switch.engaged else [] for name, switch in scenario.switches.items()}
    for event in result.events:
        if event.switch is None:
            continue
        own = spans[event.switch]
        acting = bool(own) and own[-1][1] == np.inf
        if event.kind == "engage" and not acting:
            own.append((event.time, np.inf))
        elif event.kind == "release" and acting:
            own[-1] = (own[-1][0], event.time)
    return spans
