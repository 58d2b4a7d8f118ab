"""`vtm-bullet plan linkage` and `vtm-bullet plan ball`."""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from .._common.errors import FieldError, InputError
from .._common.files import require_writable, write_text, writing_together
from .._formats.units import ANGLE, LENGTH, TIME, TORQUE, Dimension, quantity
from .output import Exit, print_json, print_table

if TYPE_CHECKING:
    from .._planners.ball.plan import BallPath
    from .._planners.linkage.plan import LinkagePlan

FORMAT_VERSION = 1
TRACK_POINTS = 2000
SUMMARY, PICTURE, SCENARIO, TRACK = "plan.json", "plan.png", "scenario.yaml", "track.csv"


def run(arguments: argparse.Namespace) -> Exit:
    """Plan, and print the plan."""
    try:
        {"linkage": _linkage, "ball": _ball}[arguments.planner](arguments)
    except FieldError as error:
        name = str(error.path[0])
        if name in ("x", "y", "heading", "joint", "goal"):
            raise InputError(f"{'The goal' if name == 'goal' else name.upper()} {error.problem}") from None
        raise InputError(f"--{name.replace('_', '-')} {error.problem}") from None
    return Exit.DONE


def _quantity(name: str, text: str, dimension: Dimension) -> float:
    try:
        return quantity(text, dimension)
    except FieldError as error:
        raise error.under(name) from None


def _linkage(arguments: argparse.Namespace) -> None:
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
