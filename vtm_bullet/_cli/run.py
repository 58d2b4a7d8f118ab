"""`vtm-bullet run`: simulate a scenario, print its events, and save what is asked for."""

from __future__ import annotations

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._common.errors import FieldError, InputError, RigFault
from .output import Exit, add_json_option, add_package_path_option, print_json

if TYPE_CHECKING:
    from .._rig.rig import Rig
    from .._scenario.result import Result
    from .._scenario.scenario import Scenario

FIGURE, ANIMATION = "figure.png", "animation.gif"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `run`."""
    add = parser.add_argument
    add("scenario", metavar="SCENARIO", help="a scenario file, or the name of a bundled example")
    add("--engine", choices=("pybullet", "standalone"), default="pybullet", help="default: pybullet")
    add("--duration", metavar="TIME", help="in place of the file's, such as 2.5 or 800ms")
    add("--step", metavar="TIME", help="in place of the file's, such as 0.5ms")
    add("--until-rest", action="store_true", help="end early, once nothing moves and no command is to come")
    add("--compare", choices=("naive",), help="also run the naive rule, which only zeroes the locked speed")
    add_package_path_option(parser)

    add = parser.add_argument_group("output").add_argument
    add("--out", metavar="DIR", type=Path, help=f"write trajectory.csv, events.json and {FIGURE} here")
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
        help=f"write a GIF, with no display needed (default: DIR/{ANIMATION}, or SCENARIO.gif without --out)",
    )
    add("--gui", action="store_true", help="show the run in PyBullet's window, at real speed")
    add_json_option(parser)

    add = parser.add_argument_group("rig").add_argument
    add("--rig", help="mock, a serial port, a rig file, or the folder of a follow run to replay")
    add(
        "--rig-mode",
        choices=("mirror", "follow"),
        help="mirror: the rig copies the simulation; follow: the rig's feedback times the switches",
    )


def run(arguments: argparse.Namespace) -> Exit:
    """Run the scenario. If the rig trips, the run so far is still saved and printed."""
    from .._model.model import robot_of
    from .._scenario.reader import naming_file
    from .._simulate.run import simulate

    _check_options(arguments)
    scenario, rig = _scenario(arguments), _rig(arguments)
    robot_of(scenario.model).issue_warnings()
    options = {key: getattr(arguments, key) for key in ("engine", "record_every", "until_rest")}
    try:
        with naming_file(scenario):
            # First, so that a failure here comes before a rig has moved.
            naive = simulate(scenario, rule="naive", progress=True, **options) if arguments.compare else None
            result = simulate(scenario, rig=rig, gui=arguments.gui, progress=True, **options)
    except RigFault as fault:
        if fault.result is not None:
            _report(arguments, scenario, fault.result, rig, fault=str(fault))
        raise
    _report(arguments, scenario, result, rig, naive=naive)
    return Exit.DONE


def _check_options(arguments: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after a long run, or after a rig has moved."""
    from .._scenario.result_file import require_room

    if arguments.rig_mode and not arguments.rig:
        raise InputError("--rig-mode means nothing without a rig. Give --rig too.")
    if arguments.record_every < 0:
        raise InputError(f"--record-every is {arguments.record_every}. Give a whole number from 0.")
    if arguments.animate and arguments.record_every == 0:
        raise InputError("--animate needs the samples that --record-every 0 drops. Give 1 or more.")
    if isinstance(arguments.animate, str) and not arguments.animate.lower().endswith(".gif"):
        raise InputError(f'--animate is "{arguments.animate}". Give a file name that ends in .gif.')
    if arguments.out:
        require_room(arguments.out)
    gif = _gif(arguments, arguments.out)
    for folder in filter(None, (arguments.out, gif and gif.parent)):
        nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to. Choose another place.")


def _gif(arguments: argparse.Namespace, folder: Path | None) -> Path | None:
    if arguments.animate is True:
        return folder / ANIMATION if folder else Path(f"{Path(arguments.scenario).stem}.gif")
    return None if arguments.animate is None else Path(arguments.animate)


def _scenario(arguments: argparse.Namespace) -> Scenario:
    from .._formats.units import TIME, quantity
    from .._scenario.reader import read_scenario

    scenario = read_scenario(arguments.scenario, package_path=arguments.package_path)
    changes: dict[str, Any] = {}
    for key in ("duration", "step"):
        try:
            if (text := getattr(arguments, key)) is not None:
                changes[key] = quantity(text, TIME)
        except FieldError as error:
            raise InputError(f"--{key} {error.problem}") from None
    try:
        return replace(scenario, **changes) if changes else scenario
    except FieldError as error:
        subject = f"--{error}" if error.path[0] in changes else f"with this --step, the {error}"
        raise InputError(f"{arguments.scenario}: {subject}") from None


def _rig(arguments: argparse.Namespace) -> Rig | None:
    if arguments.rig is None:
        return None
    from .._rig.rig import Rig

    return Rig(arguments.rig, mode=arguments.rig_mode)


def _report(
    arguments: argparse.Namespace,
    scenario: Scenario,
    result: Result,
    rig: Rig | None,
    *,
    naive: Result | None = None,
    fault: str | None = None,
) -> None:
    from .._plots.playback import tool_gap
    from .._scenario.result_file import summary
    from .run_text import print_run

    content = summary(result)
    if naive is not None:
        content["naive"] = {"final": naive.final, "tool_gap": tool_gap(scenario, result, naive)}
    if rig is not None:
        content |= {"rig": rig._report(), "fault": fault}
    content["files"] = _save(arguments, scenario, result, naive, failed=fault is not None)
    if arguments.json:
        print_json(content)
        return
    print_run(scenario, result, naive)
    if rig is not None:
        print(rig._summary())
    for kind, path in content["files"].items():
        print(f"{kind + ':':<12}{path}")


def _save(
    arguments: argparse.Namespace, scenario: Scenario, result: Result, naive: Result | None, *, failed: bool
) -> dict[str, str]:
    """Write the files that were asked for, and return where they are."""
    from .._scenario.result_file import EVENTS, LINK_LOG, TRAJECTORY

    files, folder = {}, arguments.out
    if folder:
        from .._plots.trajectory import draw_run

        if failed and os.path.exists(folder / EVENTS):
            folder /= "fault"  # A failed run never replaces a result.
        result.save(folder)
        title = scenario.description or Path(arguments.scenario).name
        draw_run(
            scenario, result, folder / FIGURE, title=f"Rig fault. {title}" if failed else title, naive=naive
        )
        files = {"trajectory": folder / TRAJECTORY, "events": folder / EVENTS, "figure": folder / FIGURE}
        if result.link_log:
            files["link_log"] = folder / LINK_LOG
    if (gif := _gif(arguments, folder)) and not (failed and os.path.exists(gif)):
        from .._plots.animation import animate

        animate(scenario, result, gif, progress=True)
        files["animation"] = gif
    return {kind: str(path) for kind, path in files.items()}
