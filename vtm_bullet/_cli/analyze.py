"""`vtm-bullet analyze`: the controllability of each regime of a scenario, and of each combination."""

from __future__ import annotations

import argparse
from dataclasses import asdict

from .._analysis.analysis import analyze
from .._analysis.result import Analysis, Rank
from .._common.errors import FieldError, InputError
from .._model.model import robot_of
from .._scenario.reader import naming_file
from .._scenario.scenario import Scenario
from .arguments import model_options
from .output import Exit, print_json, print_table

WORDS = {True: "yes", False: "no", None: "inconclusive"}


def run(arguments: argparse.Namespace) -> Exit:
    """Print the verdicts. Whatever they are, the command is done."""
    scenario = Scenario.load(arguments.scenario, **model_options(arguments))
    robot_of(scenario.model).issue_warnings()
    names = None if arguments.regimes is None else [name.strip() for name in arguments.regimes.split(",")]
    with naming_file(scenario):
        try:
            result = analyze(scenario, regimes=names)
        except FieldError as error:
            if error.path != ("regimes",):
                raise
            raise InputError(f"--{error}") from None
    if arguments.json:
        rows = [{"rank": verdict.rank, **asdict(verdict)} for verdict in result.table]
        pose = {"coordinates": result.coordinates, "q": result.q}
        print_json({**rows[-1], **pose, "notes": result.notes, "table": rows})
    else:
        _print(result)
    return Exit.DONE


def _print(result: Analysis) -> None:
    pose = ", ".join(f"{name} = {q:.4g}" for name, q in zip(result.coordinates, result.q, strict=True))
    print(f"Full rank is {len(result.q)}. At {pose}:\n")
    print_table(
        ("regimes", "rank", "by length", "margin", "decoupling", "margin", "equilibrium", "kinematic"),
        (
            (
                " + ".join(row.regimes),
                _rank(row.closure),
                ", ".join(map(str, row.closure.growth)),
                f"{row.closure.margin:.2g}",
                _rank(row.decoupling),
                f"{row.decoupling.margin:.2g}",
                WORDS[row.equilibrium_controllable],
                WORDS[row.kinematically_controllable],
            )
            for row in result.table
        ),
        align="<><>>><<",
    )
    for row in result.table:
        print(f"\n{' + '.join(row.regimes)}: {row.reason}")
        decoupling = () if row.decoupling.brackets == row.closure.brackets else row.decoupling.brackets
        lists = {"closure": row.closure.brackets, "decoupling": decoupling, "bad": row.bad_products}
        for label, names in lists.items():
            if names:
                print(f"  {label}: {';  '.join(names)}")


def _rank(rank: Rank) -> str:
    return str(rank.rank) if rank.rank == rank.near else f"{rank.rank} ({rank.near} nearby)"
