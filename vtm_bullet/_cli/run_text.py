"""What `vtm-bullet run` prints for a person."""

from __future__ import annotations

import math

import numpy as np

from .._plots.playback import tool_gap
from .._scenario.result import Event, Result
from .._scenario.scenario import Scenario, tool_link
from .output import print_table

MAX_EVENTS = 40
NOISE = 1e-7  # What is below this share of the run's largest value is shown as nothing.


def print_run(scenario: Scenario, result: Result, naive: Result | None) -> None:
    """Print the events, where the joints end, and how far from there the naive rule ends."""
    if result.events:
        header = ("time [s]", "commanded", "event", "switch", "joint", "impulse", "energy lost [J]")
        largest = abs(result.momentum).max(initial=0), result.kinetic_energy.max()
        rows = [_event_row(event, result, *largest) for event in result.events[:MAX_EVENTS]]
        print_table(header, rows, align=">><<<>>")
    else:
        print("No events.")
    if (more := len(result.events) - MAX_EVENTS) > 0:
        print(f"... and {more} more; --json and --out give them all.")
    if result.joints:
        print()
        rows = [_joint_row(result, j) for j in range(len(result.joints))]
        print_table(("joint", "start", "end", "end speed", "unit"), rows, align="<>>><")
    print()
    if result.base is not None:
        print(f"The base ends at ({', '.join(f'{x:z.4f}' for x in result.base[-1, :3])}) m.")
    print(f"Ran for {result.time[-1]:g} s on the {result.engine} engine{_ending(result)}.")
    if abs(absorbed := sum(result.absorbed.values())) > NOISE * result.kinetic_energy.max():
        print(f"The switches absorbed {absorbed:z.6g} J.")
    if naive is not None:
        gap = 1000 * tool_gap(scenario, result, naive)
        print(f"With the naive rule the tool ({tool_link(scenario)}) ends {gap:.1f} mm away.")
        if all(np.allclose(e.velocity_before, e.velocity_after, 0, NOISE) for e in result.events):
            print("The rules differ only where a speed jumps, as at an ideal lock. None does in this run.")


def _ending(result: Result) -> str:
    if result.rest_time is not None:
        return f"; at rest since {result.rest_time:.4f} s"
    speeds = abs(result.velocity if result.base is None else np.hstack([result.velocity, result.base[:, 7:]]))
    return "; still moving" if (speeds[-1] > NOISE * speeds.max(initial=0)).any() else ""


def _event_row(event: Event, result: Result, momentum: float, energy: float) -> tuple[str, ...]:
    """Return an event's cells. `momentum` and `energy` are the run's largest."""
    noise = NOISE * abs(event.momentum_before).max(initial=momentum)
    impulse = " ".join(f"{x:.4g}" if abs(x) > noise else "0" for x in event.impulse)
    if not impulse.strip("0 "):
        impulse = ""
    elif event.joint is not None:
        impulse += " N s" if event.joint in result.prismatic else " Nm s"
    return (
        f"{event.time:.4f}",
        "" if event.commanded is None else f"{event.commanded:.4f}",
        event.kind,
        event.switch or "",
        event.joint or "",
        impulse,
        f"{event.energy_lost:.6g}" if abs(event.energy_lost) > NOISE * energy else "",
    )


def _joint_row(result: Result, j: int) -> tuple[str, ...]:
    scale, unit = (1000.0, "mm") if result.joints[j] in result.prismatic else (180 / math.pi, "deg")
    numbers = result.position[0, j], result.position[-1, j], result.velocity[-1, j]
    return result.joints[j], *(f"{scale * x:z.2f}" for x in numbers), f"{unit}, {unit}/s"
