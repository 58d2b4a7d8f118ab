"""Every command's arguments. Nothing heavy is imported here, which keeps `--help` quick."""

from __future__ import annotations

import argparse
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._common.errors import InputError
from .._common.version import __version__
from .bench.arguments import add_actions

# argparse takes -0.5 for a number, but -1e-3 and -45deg for options, and has no public setting for that.
NEGATIVE = re.compile(r"-\.?\d")


class _Parser(argparse.ArgumentParser):
    """Takes `--verbose`, and so do the parsers of its subcommands, which argparse makes of the same class."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        about = "say on standard error what is compiled, cached, connected and chosen"
        self.add_argument("--verbose", action="store_true", default=argparse.SUPPRESS, help=about)

    def _print_message(self, message: str, file: Any = None) -> None:
        # Early releases of Python 3.11 let a closed stream's error out, which would change the exit status.
        with suppress(AttributeError, OSError):
            super()._print_message(message, file)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Return the parser, with the arguments of the chosen command."""
    parser = _Parser(
        prog="vtm-bullet",
        description="Brakes, clamps and wheels that obey the momentum balance.",
        epilog="Exit status: 0 done, 1 a stated limit was not met, 2 bad input, 3 rig fault, 4 unexpected error.",
    )
    version = f"vtm-bullet {__version__}"
    parser.add_argument("--version", action="version", version=version)
    # These abbreviations of it are older than --verbose.
    parser.add_argument("--v", "--ve", "--ver", action="version", version=version, help=argparse.SUPPRESS)
    commands = parser.add_subparsers(metavar="COMMAND", dest="command", required=True)
    for name, (add_arguments, summary) in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviation that worked once would have to keep working beside every later option.
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == chosen:
            add_arguments(command)
    return parser


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", metavar="SCENARIO", help="a scenario file, or the name of a bundled example")
    add("--engine", choices=("pybullet", "standalone"), default="pybullet", help="default: pybullet")
    add("--duration", metavar="TIME", help="in place of the file's, such as 2.5 or 800ms")
    add("--step", metavar="TIME", help="in place of the file's, such as 0.5ms")
    add("--until-rest", action="store_true", help="end early, once nothing moves and no command is to come")
    add("--compare", choices=("naive",), help="also run the naive rule, which only zeroes the locked speed")
    _model_options(parser)

    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="DIR", type=Path, help="write trajectory.csv, events.json and figure.png here")
    add(
        "--record-every",
        metavar="N",
        type=int,
        default=1,
        help="keep every Nth sample (0: the two ends) and all events",
    )
    add(
        "--animate",
        metavar="GIF",
        nargs="?",
        const=True,
        help="write a GIF, with no display needed (default: DIR/animation.gif, or SCENARIO.gif without --out)",
    )
    add("--gui", action="store_true", help="show the run in PyBullet's window, at real speed")
    _json(parser)

    add = parser.add_argument_group("rig").add_argument
    add("--rig", help="mock, a serial port, a rig file, or the folder of a follow run to replay")
    add(
        "--rig-mode",
        choices=("mirror", "follow"),
        help="mirror: the rig copies the simulation; follow: the rig's feedback times the switches",
    )
    add(
        "--live",
        action=argparse.BooleanOptionalAction,
        help="print the rig's state at each change (default: on a terminal, with a rig on a port)",
    )


def _check(parser: argparse.ArgumentParser) -> None:
    about = "a URDF, xacro, scenario, study or rig file, or a bundled model's or example's name"
    parser.add_argument("file", metavar="FILE", help=about)
    _model_options(parser)
    _json(parser)


def _examples(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the example to copy; without it, list them")
    parser.add_argument(
        "to",
        metavar="TO",
        nargs="?",
        type=Path,
        default=Path(),
        help="a folder or a .yaml file (default: here)",
    )
    _json(parser)


def _estop(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study",
        metavar="STUDY",
        nargs="?",
        help="a study file or a bundled study's name; with --init, the file to write (study.yaml)",
    )
    parser.add_argument("--init", metavar="ROBOT", help="write a commented study for this URDF, to fill in")
    parser.add_argument(
        "--for-published",
        action="store_true",
        help="with --init: leave out brakes and ramps, which fit --published takes from the maker's table",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, help="write the report, with JSON and CSV, here")
    parser.add_argument(
        "--export",
        metavar="ID",
        action="append",
        default=[],
        help='write this row, or "worst", as the scenario ID.yaml, in DIR or else here; may be repeated',
    )
    parser.add_argument(
        "--export-envelope",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="write the floor plan as .dxf (mm), or the envelope as .stl or .glb (m); may be repeated",
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="exit with 1 if the verdict is inconclusive, as with strict: true",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run the search and the program on this Dask cluster"
    )
    parser.add_argument(
        "--checkpoint",
        metavar="DIR",
        type=Path,
        help="keep the search's finished chunks here, and resume from them; with --out, DIR/checkpoint",
    )
    _model_options(parser)
    _json(parser)


def _fit(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Try it on simulated stops: vtm-bullet fit arm_stopping_table arm_recorded_stops --out fitted"
    )
    parser.add_argument("study", metavar="STUDY", help="the robot, with first guesses for its brakes")
    logs = parser.add_argument(
        "logs", metavar="LOG", nargs="+", help="category-0 stops: UR RTDE, a ROS joint-state export, or CSV"
    )

    class InPlaceOfLogs(argparse.Action):
        def __call__(
            self, _: Any, arguments: argparse.Namespace, table: Any, option: str | None = None
        ) -> None:
            if arguments.published is not None:
                raise InputError(f"{option} is given twice. Put all rows into one table.")
            arguments.published, logs.required = table, False

    parser.add_argument(
        "--published",
        metavar="TABLE",
        action=InPlaceOfLogs,
        help="in place of logs: the maker's stopping table as CSV, to which brakes, ramps and settling are fitted",
    )
    parser.add_argument(
        "--check",
        metavar="LOG",
        nargs="+",
        action="extend",
        help="logs on which the fit is only judged (default: a third of the stops is set aside)",
    )
    parser.add_argument(
        "--column",
        metavar="KEY=TITLE",
        action="append",
        default=[],
        help='the column for time, signal or a joint, such as "joint1=A1 [deg]"; may be repeated',
    )
    parser.add_argument("--topic", help="the topic to read, where a log has several")
    parser.add_argument(
        "--load",
        metavar="[LOG=]SHARE",
        action="append",
        default=[],
        help="the share of the payload that was carried, in all logs or in one (default: 1); may be repeated",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="write fitted.yaml, fit.json and fit.png here"
    )
    _model_options(parser)
    _json(parser)


def _analyze(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenario", metavar="SCENARIO", help="a scenario file, or a bundled example's name")
    parser.add_argument("--regimes", metavar="A,B", help="the regimes to switch among (default: all)")
    _model_options(parser)
    _json(parser)


def _plan(parser: argparse.ArgumentParser) -> None:
    planners = parser.add_subparsers(metavar="PLANNER", dest="planner", required=True)
    for name, summary, add in (
        ("linkage", "take the two-link mechanism to a pose by switching", _linkage),
        ("ball", "find the shortest way to roll a ball to a pose", _ball),
    ):
        planner = planners.add_parser(
            name,
            help=summary,
            description=f"{summary.capitalize()}. Numbers are SI, unless they carry a unit such as 45deg.",
        )
        planner._negative_number_matcher = NEGATIVE  # noqa: SLF001
        planner.add_argument("x", metavar="X", help="the goal's x")
        planner.add_argument("y", metavar="Y", help="the goal's y")
        add(planner)
        planner.add_argument(
            "--run", action="store_true", help="run it in PyBullet, and say how near it ends"
        )
        planner.add_argument("--out", type=Path, metavar="DIR", help="write the plan and its picture here")
        _json(planner)


def _linkage(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("heading", metavar="HEADING", help="the heading of link 1 at the goal")
    add("joint", metavar="JOINT", nargs="?", default="0", help="the joint angle at the goal (default: 0)")
    add("--start", nargs="+", metavar="N", help="X Y HEADING [JOINT] at the start (default: all 0)")
    add(
        "--regimes",
        default="slide,clamp",
        metavar="A,B",
        help="of slide, clamp and roll (default: slide,clamp)",
    )
    add("--joint-limit", metavar="ANGLE", help="how far the joint may bend (default: 2.6; primitives: none)")
    add("--half-length", default="1", metavar="LENGTH", help="half a link's length (default: 1)")
    add("--spare-segments", type=int, default=0, metavar="N", help="allow N more segments for less travel")
    add("--method", choices=("search", "primitives"), default="search", help="the planner (default: search)")
    add("--torque-limit", default="10", metavar="TORQUE", help="the most that the motor gives (default: 10)")
    add("--pause", default="0.2", metavar="TIME", help="the rest at each switch (default: 0.2)")


def _ball(parser: argparse.ArgumentParser) -> None:
    attitude = parser.add_mutually_exclusive_group()
    attitude.add_argument(
        "--rotation",
        nargs=3,
        metavar=("RX", "RY", "RZ"),
        help="the goal's attitude: axis times angle (default: 0 0 0)",
    )
    attitude.add_argument(
        "--orientation",
        nargs=4,
        type=float,
        metavar=("QX", "QY", "QZ", "QW"),
        help="the same as a quaternion",
    )
    parser.add_argument("--radius", default="1", metavar="LENGTH", help="the ball's radius (default: 1)")


def _schema(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "kind", nargs="?", choices=("scenario", "study", "rig"), default="scenario", help="default: scenario"
    )


def _json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def _model_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that say how to read a robot, which `model_options` returns."""
    parser.add_argument(
        "--package-path",
        metavar="DIR",
        action=_AddFolder,
        default=[],
        help="a folder in which to look for package:// files; may be repeated",
    )
    parser.add_argument(
        "--xacro-arg",
        metavar="NAME=VALUE",
        dest="xacro_args",
        action=_AddArgument,
        default={},
        help="an argument of a xacro file, such as ur_type=ur10e; may be repeated",
    )


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords that every reader of a robot, a scenario or a study takes."""
    return {"package_path": arguments.package_path, "xacro_args": arguments.xacro_args}


class _AddArgument(argparse.Action):
    def __call__(self, _: Any, arguments: argparse.Namespace, pair: Any, option: str | None = None) -> None:
        given = getattr(arguments, self.dest)
        match = re.fullmatch(r"([^:=\s]+):?=(.*)", pair)  # ROS writes NAME:=VALUE.
        if not match or match[1] in given:
            raise InputError(f'{option} is "{pair}". Give NAME=VALUE, once for each name.')
        setattr(arguments, self.dest, {**given, match[1]: match[2]})


class _AddFolder(argparse.Action):
    def __call__(self, _: Any, arguments: argparse.Namespace, folder: Any, option: str | None = None) -> None:
        if not os.path.isdir(folder):
            raise InputError(f"{option} {folder} is not a folder. Check the path.")
        setattr(arguments, self.dest, [*getattr(arguments, self.dest), folder])


# Each is carried out by `run(arguments) -> Exit` in the module of its name.
COMMANDS = {
    "run": (_run, "simulate a scenario, in PyBullet or standalone, and mirror it to a rig"),
    "check": (_check, "say what a URDF, scenario, study or rig file holds, and what looks wrong"),
    "examples": (_examples, "list the bundled examples, or copy one out to edit"),
    "estop": (_estop, "validate emergency stops, from a study to a report"),
    "fit": (_fit, "fit a study to the maker's stopping table, or its brakes to recorded stops"),
    "analyze": (_analyze, "test whether switching makes a mechanism controllable"),
    "plan": (_plan, "plan a motion for the two-link mechanism or the rolling ball"),
    "rig": (add_actions, "list ports, show a rig's status, test its channels, or serve the mock"),
    "schema": (_schema, "print the JSON Schema of a kind of file, for editors"),
}
