"""`analyze`: can a mechanism reach any pose, given its motors and the regimes it may switch among?"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .._common.errors import FieldError, InputError, choices, missing_extra, warn
from .._common.values import by_name
from .._model.model import robot_of
from .._scenario.scenario import Scenario
from .result import Analysis

if TYPE_CHECKING:
    from .geometry import Function, System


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
        raise missing_extra("analysis", "The analysis needs CasADi")
    from .symbolic import from_functions
    from .verdicts import tabulate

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
        result = tabulate(system, notes, candidates)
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
