"""`analyze`: can a mechanism reach any pose, given its motors and the regimes it may switch among?"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._common.errors import FieldError, InputError, choices, warn
from .._common.progress import progress_bar
from .._common.values import by_name
from .._model.model import robot_of
from .._scenario.scenario import Scenario
from .result import Analysis, Regime, Verdict

if TYPE_CHECKING:
    from .geometry import Function, System

# With more regimes than this, the table holds each alone, each pair, and all together.
MAX_COMBINED = 6


def analyze(
    scenario: Scenario | None = None,
    *,
    regimes: Sequence[str] | None = None,
    metric: Function | None = None,
    forces: Function | None = None,
    constraints: Mapping[str, Function | None] | None = None,
    q: ArrayLike | None = None,
    candidates: Sequence[Function] = (),
) -> Analysis:
    """Test equilibrium and kinematic controllability, without gravity, for each combination of regimes.

    Give a scenario with `actuated` joints, or else `metric`, `forces` and `q`. Each function gets the n
    coordinates as symbols, on which arithmetic and NumPy's functions work.

    Args:
        scenario: The mechanism at its starting pose, with its `regimes` and `actuated` joints.
        regimes: The names of those to use. By default, all.
        metric: Returns the mass matrix (n, n).
        forces: Returns one row (n,) for each input: the generalised force of one unit of it.
        constraints: By regime, a function that returns the rows of A in A(q) q̇ = 0, or None for no rows.
        q: The pose to study (n,).
        candidates: Functions that return a vector field (n,), to use in each regime where it decouples.
    """
    if find_spec("casadi") is None:
        raise InputError('The analysis needs CasADi. In a clone, run: pip install ".[analysis]"')
    from .symbolic import from_functions

    if scenario is not None:
        for name, given in (("metric", metric), ("forces", forces), ("constraints", constraints), ("q", q)):
            if given is not None:
                raise FieldError((name,), "comes from the scenario. Leave one of the two out.")
        system, notes = _from_scenario(scenario, regimes)
    elif metric is None or forces is None or q is None:
        raise InputError("There is nothing to analyse. Give a scenario, or metric, forces and q.")
    else:
        rows = by_name({} if constraints is None else constraints, "constraints") or {"free": None}
        system, notes = from_functions(metric, forces, {r: rows[r] for r in _chosen(regimes, rows)}, q), []
    if not isinstance(candidates, list | tuple):
        raise FieldError(("candidates",), f"is {candidates!r}. Give a list of functions.")
    # A root or a bracket may not exist at some point; the ranks count that as no direction.
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        result = _tabulate(system, notes, candidates)
    for note in result.notes:
        warn(note)
    return result


def _chosen(names: Sequence[str] | None, known: Collection[str]) -> list[str]:
    if names is None:
        return list(known)
    if not isinstance(names, list | tuple) or not names:
        raise FieldError(("regimes",), f"is {names!r}. Give a list of names. {choices('', known)}")
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise FieldError(("regimes",), f'names "{name}", which is not a regime. {choices(name, known)}')
    return list(dict.fromkeys(names))


def _from_scenario(scenario: Scenario, names: Sequence[str] | None) -> tuple[System, list[str]]:
    from .symbolic import ScenarioSystem

    if not isinstance(scenario, Scenario):
        raise FieldError(("scenario",), f"is {scenario!r}. Give a Scenario, as from Scenario.load(...).")
    if not scenario.actuated:
        problem = f"is empty. List the joints that have a motor. {choices('', scenario.model.joints)}"
        raise FieldError(("actuated",), problem)
    if defects := robot_of(scenario.model).defects:
        raise InputError(defects[0])
    engaged = [name for name, switch in scenario.switches.items() if switch.engaged]
    known = scenario.regimes or {"start": engaged}
    built = ScenarioSystem(scenario, {name: known[name] for name in _chosen(names, known)})
    if scenario.switches and not scenario.regimes:
        built.notes.append("The scenario names no regimes, so its switches stay as they are at the start.")
    return built.system, built.notes


def _tabulate(system: System, notes: list[str], candidates: Sequence[Function]) -> Analysis:
    from .geometry import ConstrainedSystem, Geometry
    from .verdicts import find_fields, inherit, judge

    geometry, names = Geometry(system), list(system.constraints)
    sizes = range(1, len(names) + 1) if len(names) <= MAX_COMBINED else (1, 2, len(names))
    groups = [group for size in sizes for group in combinations(names, size)]
    if len(names) > MAX_COMBINED:
        notes = [*notes, "The table holds each regime, each pair and all. Choose fewer to see the rest."]
    if geometry.singular:
        singular = ", ".join(geometry.singular)
        notes = [*notes, f"The constraints of {singular} lose rank at this pose; figures are for one nearby."]
    offered, studied = {f"candidates[{k}]": V for k, V in enumerate(candidates)}, {}
    table: list[Verdict] = []
    with progress_bar(len(names) + len(groups), "Analysing", unit=" steps") as bar:
        for name in names:
            regime = ConstrainedSystem(name, geometry)
            studied[name] = find_fields(regime, [regime.traced_field(*named) for named in offered.items()])
            bar.update()
        for group in groups:
            verdict = judge([studied[name] for name in group], moved=bool(geometry.singular))
            table.append(inherit(verdict, table))
            bar.update()
    used = {V.name for part in studied.values() for V in part.decoupling}
    if unused := [name for name in offered if name not in used]:
        notes = [*notes, f"Not used, since they decouple in no regime: {', '.join(unused)}."]
    return Analysis(
        **vars(table[-1]),
        coordinates=system.coordinates,
        q=geometry.points.table[0, 0].copy(),
        notes=tuple(notes),
        table=tuple(table),
        mass_matrix=geometry.points.evaluate(system.M)[0, 0],
        christoffel=geometry.christoffel[0, 0].copy(),
        geometry={name: Regime(name, part.regime.freedom, part.regime) for name, part in studied.items()},
    )
