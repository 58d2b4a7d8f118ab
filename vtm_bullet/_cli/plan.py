"""`vtm-bullet plan linkage` and `vtm-bullet plan ball`."""

from __future__ import annotations

import argparse
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .._common.errors import FieldError, InputError
from .._common.files import require_writable, write_text, writing_together
from .output import Exit, add_json_option, print_json, print_table

if TYPE_CHECKING:
    from .._formats.units import Dimension
    from .._planners.ball.plan import BallPath
    from .._planners.linkage.plan import LinkagePlan

FORMAT_VERSION = 1
TRACK_POINTS = 2000
SUMMARY, PICTURE, SCENARIO, TRACK = "plan.json", "plan.png", "scenario.yaml", "track.csv"
# argparse takes -0.5 for a number, but -1e-3 and -45deg for options, and has no public setting for that.
NEGATIVE = re.compile(r"-\.?\d")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the two planners."""
    planners = parser.add_subparsers(metavar="PLANNER", required=True)
    for name, summary, add, handler in (
        ("linkage", "take the two-link mechanism to a pose by switching", _linkage_options, _linkage),
        ("ball", "find the shortest way to roll a ball to a pose", _ball_options, _ball),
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
        add_json_option(planner)
        planner.set_defaults(planner=handler)


def _linkage_options(parser: argparse.ArgumentParser) -> None:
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


def _ball_options(parser: argparse.ArgumentParser) -> None:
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


def run(arguments: argparse.Namespace) -> Exit:
    """Plan, and print the plan."""
    try:
        arguments.planner(arguments)
    except FieldError as error:
        name = str(error.path[0])
        if name in ("x", "y", "heading", "joint", "goal"):
            raise InputError(f"{'The goal' if name == 'goal' else name.upper()} {error.problem}") from None
        raise InputError(f"--{name.replace('_', '-')} {error.problem}") from None
    return Exit.DONE


def _quantity(name: str, text: str, dimension: Dimension) -> float:
    from .._formats.units import quantity

    try:
        return quantity(text, dimension)
    except FieldError as error:
        raise error.under(name) from None


def _linkage(arguments: argparse.Namespace) -> None:
    from .._formats.units import ANGLE, LENGTH, TIME, TORQUE
    from .._planners.linkage.plan import plan_linkage

    def option(name: str, dimension: Dimension) -> float:
        return _quantity(name, getattr(arguments, name), dimension)

    if arguments.out:
        require_writable(arguments.out, SCENARIO, SUMMARY, PICTURE)
    kinds = [LENGTH, LENGTH, ANGLE, ANGLE]
    plan = plan_linkage(
        [option(name, kind) for name, kind in zip(("x", "y", "heading", "joint"), kinds, strict=True)],
        start=[_quantity("start", text, kinds[min(k, 3)]) for k, text in enumerate(arguments.start or "000")],
        regimes=[name.strip() for name in arguments.regimes.split(",")],
        joint_limit=None if arguments.joint_limit is None else option("joint_limit", ANGLE),
        half_length=option("half_length", LENGTH),
        spare_segments=arguments.spare_segments,
        method=arguments.method,
    )
    timing = {"torque_limit": option("torque_limit", TORQUE), "pause": option("pause", TIME)}
    scenario, result = plan.scenario(**timing), None
    summary: dict[str, object] = {
        "segments": [segment._asdict() for segment in plan.segments],
        "poses": plan.poses.tolist(),
        "half_length": plan.half_length,
        "joint_travel": plan.joint_travel,
        "peak_joint_angle": plan.peak_joint_angle,
        "duration": scenario.duration,
    }
    if arguments.run:
        from .._simulate.run import simulate

        result = simulate(scenario, progress=True)
        summary["miss"] = plan.miss(result)
    if arguments.out:
        from .._plots.plans import draw_linkage

        with writing_together():
            plan.save(arguments.out / SCENARIO, **timing)
            draw_linkage(plan, arguments.out / PICTURE, result)
            _write_summary(arguments.out, summary)
    if arguments.json:
        print_json(summary)
    else:
        _print_linkage(plan, scenario.duration)
        _print_ending(arguments, summary, SCENARIO)


def _print_linkage(plan: LinkagePlan, duration: float) -> None:
    rows = [
        [str(k), regime, *(f"{x:z.6f}" for x in (change, *plan.poses[k]))]
        for k, (regime, change) in enumerate(plan.segments, start=1)
    ]
    print_table(["", "regime", "joint change", "x", "y", "heading", "joint"], rows, align="><>>>>>")
    print(
        f"\n{len(rows)} segments in {duration:g} s. The joint travels {plan.joint_travel:.6f} rad "
        f"and bends by at most {plan.peak_joint_angle:.6f} rad."
    )


def _ball(arguments: argparse.Namespace) -> None:
    from scipy.spatial.transform import Rotation

    from .._formats.units import ANGLE, LENGTH
    from .._planners.ball.plan import plan_ball

    if arguments.out:
        require_writable(arguments.out, TRACK, SUMMARY, PICTURE)
    rotation = [_quantity("rotation", text, ANGLE) for text in arguments.rotation or "000"]
    path = plan_ball(
        [_quantity("x", arguments.x, LENGTH), _quantity("y", arguments.y, LENGTH)],
        arguments.orientation or Rotation.from_rotvec(rotation).as_quat(),
        radius=_quantity("radius", arguments.radius, LENGTH),
    )
    summary: dict[str, object] = {
        "length": path.length,
        "radius": path.radius,
        "goal": path.goal,
        "orientation": path.orientation,
        "extremal": path.extremal and {"stratum": path.extremal.stratum, **asdict(path.extremal)},
    }
    result = path.roll() if arguments.run else None
    if result:
        summary["miss"] = path.miss(result)
    if arguments.out:
        from .._plots.plans import draw_ball

        lines = (f"{x!r},{y!r}\n" for x, y in path.track(TRACK_POINTS).tolist())
        with writing_together():
            write_text(arguments.out / TRACK, "x [m],y [m]\n" + "".join(lines))
            draw_ball(path, arguments.out / PICTURE, result)
            _write_summary(arguments.out, summary)
    if arguments.json:
        print_json(summary)
    else:
        _print_ball(path)
        _print_ending(arguments, summary, TRACK)


def _print_ball(path: BallPath) -> None:
    print(f"Shortest track found: {path.length:.8g} m. It is not proved to be the shortest.")
    if path.extremal:
        parameters = ", ".join(f"{name} = {value:z.6g}" for name, value in asdict(path.extremal).items())
        print(f"It is an extremal in {path.extremal.stratum}: {parameters}.")
    else:
        print("It is a fine polygon; shooting found no extremal as short.")


def _write_summary(folder: Path, summary: dict[str, object]) -> None:
    write_text(folder / SUMMARY, json.dumps({"version": FORMAT_VERSION, **summary}, indent=1))


def _print_ending(arguments: argparse.Namespace, summary: dict[str, object], own_file: str) -> None:
    if arguments.run:
        print(f"In PyBullet it ends within {summary['miss']:.1e} of the goal, in metres and radians.")
    if arguments.out:
        print(f"Wrote {own_file}, {SUMMARY} and {PICTURE} in {arguments.out}.")
