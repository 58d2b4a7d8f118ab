"""Runs a scenario on either engine."""

from __future__ import annotations

import math
import signal
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from .._common import values
from .._common.errors import FieldError, choices, warn
from .._common.progress import progress_bar
from .._mechanism.mechanism import Mechanism, Rule
from .._mechanism.recorder import Recorder
from .._mechanism.strides import Strides
from .._mechanism.timeline import tick
from .._model.commands import Condition
from .._model.drives import Drive, Track, ends_at
from .._model.forest import part_name
from .._rig.fault import RigFault
from .._scenario.result import Result, scene_of
from .._scenario.scenario import Scenario, ScenarioRefused, bodies_of, forest_of, start_of

if TYPE_CHECKING:
    from .._common.files import PathLike
    from .._rig.rig import Rig

Engine = Literal["pybullet", "standalone"]
ENGINES = ("pybullet", "standalone")


def simulate(
    scenario: Scenario,
    *,
    engine: Engine = "pybullet",
    rule: Rule = "consistent",
    rig: Rig | PathLike | None = None,
    gui: bool = False,
    record_every: int = 1,
    until_rest: bool = False,
    progress: bool = False,
) -> Result:
    """Run a scenario and return its samples and events.

    Args:
        scenario: The robot, its switches and what they are told to do.
        engine: "pybullet" runs it in a world of its own. "standalone" is faster, and has no contacts.
        rule: "naive" stops a locked joint and leaves the others, which is wrong. It is there for comparison.
        rig: "mock", a serial port, a rig file or a `Rig`, which gets the same commands.
        gui: Show the run in PyBullet's window, at real speed.
        record_every: Keep every so many steps; 0 keeps only the start and the end. Events are always kept.
        until_rest: End early, once nothing moves and nothing more is due.
        progress: Show a bar on standard error if the run takes over a second.

    Raises:
        RigFault: The rig tripped. Its `result` holds the run so far.
    """
    return run_scenario(scenario, engine, rule, rig, gui, record_every, until_rest, progress)


def run_scenario(
    scenario: Scenario,
    engine: Engine,
    rule: Rule,
    rig: Rig | PathLike | None,
    gui: bool,
    record_every: int,
    until_rest: bool,
    progress: bool,
    on_interrupt: Callable[[Result], None] | None = None,
) -> Result:
    """Do as `simulate` says. At Ctrl-C, apply the rig's brakes, then hand the run so far to `on_interrupt`."""
    _check(scenario, engine)
    for name, flag in (("gui", gui), ("until_rest", until_rest), ("progress", progress)):
        values.flag(flag, name)
    mechanism = _start(scenario, rule)
    mirror = None
    if rig is not None:
        from .._rig.run.live import Script
        from .._rig.run.mirror import Mirror

        # Before any command acts, since the rig may be the one to act on it.
        mirror = Mirror(rig, mechanism, Script(_drives_until(scenario)))
    with ExitStack() as stack:
        step: Callable[[float], None] = mechanism.advance
        if engine == "pybullet":
            from .world import own_world

            step = stack.enter_context(own_world(scenario, mechanism))
        window = None
        if gui:
            from .._bullet.view.window import Window

            window = stack.enter_context(Window(mechanism, scenario.ground))
        if mirror:
            stack.callback(mirror.close)  # Last in, so that the brakes are applied before all else is closed.
        mechanism.advance(0.0)
        record = Recorder(mechanism, record_every, scene_of(scenario))
        done, last, strides = 0, _steps(scenario), None
        time_of = partial(_time_of, scenario, last)
        if engine == "standalone" and not mirror and not window:
            strides = Strides(mechanism, record, time_of, last, until_rest=until_rest)
        if progress:
            bar = stack.enter_context(progress_bar(last, "Simulating", unit=" steps"))
        this_step = _Step()
        if on_interrupt:
            this_step.hold_back_ctrl_c(stack)
        try:
            if mirror:
                mirror.start(scenario.step)
            while (before := done) < last:
                this_step.under_way = True
                if strides:
                    done = strides.take(done)
                else:
                    step(time_of(done := done + 1))
                    record.step()
                this_step.under_way = False
                if this_step.interrupted:
                    raise KeyboardInterrupt
                if mirror:
                    mirror.step()
                if window:
                    window.show()
                if progress:
                    bar.update(done - before)
                if until_rest and mechanism.finished:
                    break
            if mirror:
                mirror.finish()
        except RigFault as fault:
            if not (mirror and mirror.has_armed):
                raise
            mechanism.advance(mechanism.time)  # The switches take the rig's safe state.
            record.amend()
            stack.close()
            fault.result = record.result(engine, mirror.log)
            raise
        except KeyboardInterrupt:
            stack.close()
            if on_interrupt and mechanism.time > 0 and not this_step.under_way:
                on_interrupt(record.result(engine, mirror.log if mirror else ()))
            raise
    result = record.result(engine, mirror.log if mirror else ())
    # A user's function may have kept a `Moment`, through which it could reach the next run's state.
    if strides and not any(callable(each.when) for each in scenario.commands):
        mechanism.s.recycle()
    return result


class _Step:
    """Holds Ctrl-C back while a step is under way, since half a step is no result. A second one is not held."""

    under_way = interrupted = False

    def hold_back_ctrl_c(self, stack: ExitStack) -> None:
        with suppress(ValueError):  # Only the main thread can set a handler.
            if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, self._interrupt))

    def _interrupt(self, *_: object) -> None:
        if self.interrupted or not self.under_way:
            raise KeyboardInterrupt
        self.interrupted = True


def _check(scenario: Scenario, engine: str) -> None:
    if not isinstance(scenario, Scenario):
        raise FieldError(("scenario",), f"is {scenario!r}. Give a Scenario, such as Scenario.load(path).")
    if engine not in ENGINES:
        raise FieldError(("engine",), f"is {engine!r}. {choices(engine, ENGINES)}")
    if engine == "standalone" and scenario.ground is not None:
        problem = "The standalone engine has no contacts, so no ground. Use the pybullet engine."
        raise ScenarioRefused(scenario.source, problem)
    if engine == "standalone" and scenario.contacts:
        raise ScenarioRefused(
            scenario.source, "The standalone engine has no contacts. Use the pybullet engine."
        )
    watched = (each.when for each in scenario.commands if isinstance(each.when, Condition))
    if any(when.joint is None for when in watched) and scenario.ground is None and not scenario.contacts:
        problem = "A condition waits for a contact, but nothing collides. Give a ground, or `contacts: true`."
        raise ScenarioRefused(scenario.source, problem)


def _drives(scenario: Scenario) -> dict[str, Drive]:
    return {
        part_name(name, joint): drive
        for name, body in bodies_of(scenario).items()
        for joint, drive in body.drives.items()
    }


def _start(scenario: Scenario, rule: Rule) -> Mechanism:
    forest, base = forest_of(scenario), scenario.base
    position, velocity = start_of(scenario)
    if scenario.plane:
        across = "xyz".index(next(axis for axis in "xyz" if axis not in scenario.plane))
        if base.velocity[across] or any(x for k, x in enumerate(base.angular_velocity) if k != across):
            raise FieldError(
                ("plane",), f"is {scenario.plane}, but the base starts by leaving it. Change one."
            )
    mechanism = Mechanism(
        forest,
        scenario.switches,
        floating=base.floating,
        position=position,
        velocity=velocity,
        gravity=scenario.gravity,
        step=min(scenario.step, scenario.duration),
        drives=_drives(scenario),
        rule=rule,
        plane=scenario.plane,
    )
    for command in scenario.commands:
        if command.at <= scenario.duration + tick(scenario.duration):
            mechanism.schedule(command)
        else:
            missed = f'"{command.switch}" is to {command.action} at {command.at:g} s'
            warn(f"The run ends at {scenario.duration:g} s, before {missed}.")
    return mechanism


def _drives_until(scenario: Scenario) -> float:
    """Return when the scenario has cut the last of its drives.

    Drives that only end, or none, count as cut unless a brake is still to open, which needs them enabled.
    """
    drives = _drives(scenario).values()
    last = max(map(ends_at, drives), default=0.0)
    if drives and all(isinstance(each, Track) for each in drives):
        return last
    releases = (each for each in scenario.commands if each.action == "release")
    return math.inf if any(each.at >= last or each.when for each in releases) else last


def _steps(scenario: Scenario) -> int:
    # A sliver left over at the end goes into the last step.
    return max(1, math.ceil(scenario.duration / scenario.step - 1e-3))


def _time_of(scenario: Scenario, last: int, step: int) -> float:
    return step * scenario.step if step < last else scenario.duration
