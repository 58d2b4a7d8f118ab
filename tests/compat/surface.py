"""Lists the public surface: names, signatures, members, commands and options.

`python tests/compat/surface.py` adds what is new to surface.json, and never takes anything out.
"""

import argparse
import dataclasses
import inspect
import json
import re
import sys
from functools import cached_property
from pathlib import Path

import vtm_bullet as vtm
from vtm_bullet._cli.main import COMMANDS, build_parser

STORED = Path(__file__).with_name("surface.json")
# Users are given these and read them. How they are constructed is not public.
GIVEN = {"Event", "Jump", "Model", "Result", "Stops", "Validation"}
GIVEN |= {"Analysis", "Rank", "Regime", "VectorField", "Verdict", "BallPath", "LinkagePlan", "Switch"}
GIVEN |= {"Check", "Distances", "Finding", "Minimum", "Odds", "Protective", "Quantile", "Row", "Share"}
GIVEN |= {"BallState", "Segment", "Comparison", "Estimate", "Fit", "Program", "Trajectory"}
GIVEN |= {"Doubt", "FittedInput", "PublishedFit", "PublishedStop", "OpenRig", "RigState"}
GIVEN |= {"Moment", "SavedState", "Prediction", "SpeedLimit", "Standoff", "ZoneClearance"}
# These only declare a field's type and its key.
DECLARATIONS = ("vtm_bullet._formats", "vtm_bullet._common.values")


def parameters(function):
    """Describe each parameter: its place or that it is keyword-only, and its default."""
    described = {}
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        how = f"place {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        if not each.name.startswith("_") and each.name != "self":
            described[each.name] = f"{how}, " + (
                "required" if each.default is each.empty else f"= {each.default!r}"
            )
    return described


def returned(function):
    """Return our classes that a function's annotations say it gives, since users hold those too."""
    names = re.findall(r"\w+", str(getattr(function, "__annotations__", {}).get("return", "")))
    return ours(names, function.__module__)


def ours(names, module):
    found = (vars(sys.modules[module]).get(name) for name in names)
    classes = [each for each in found if inspect.isclass(each) and each.__module__.startswith("vtm_bullet")]
    return [each for each in classes if not each.__module__.startswith(DECLARATIONS)]


def python_surface():
    surface, waiting = {}, [getattr(vtm, name) for name in vtm.__all__]
    while waiting:
        thing = waiting.pop(0)
        name = thing.__name__
        if name in surface:
            continue
        made_by_users = name in {*vtm.__all__} - GIVEN and not (
            inspect.isclass(thing) and issubclass(thing, Exception)
        )
        surface[name] = parameters(thing) if made_by_users else {}
        if not inspect.isclass(thing):
            waiting += returned(thing)
            continue
        fields = (
            {each.name: each.type for each in dataclasses.fields(thing)}
            if dataclasses.is_dataclass(thing)
            else {}
        )
        inherited = {
            member
            for base in thing.__mro__
            if not base.__module__.startswith("vtm_bullet")
            for member in vars(base)
        }
        for member in sorted({*fields, *dir(thing)} - inherited):
            if member.startswith("_"):
                continue
            value = getattr(thing, member, None)
            getter = (
                value.fget
                if isinstance(value, property)
                else value.func
                if isinstance(value, cached_property)
                else None
            )
            is_method = inspect.isfunction(value) or inspect.ismethod(value)
            surface[f"{name}.{member}"] = parameters(value) if is_method else {}
            waiting += returned(value if is_method else getter) if is_method or getter else []
            waiting += ours(re.findall(r"\w+", str(fields.get(member, ""))), thing.__module__)
    return surface


def options(name, parser):
    described = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for word, child in action.choices.items():
                yield from options(f"{name} {word}", child)
        elif not isinstance(action, argparse._HelpAction):
            need = "required" if action.required else f"= {action.default!r}"
            for flag in action.option_strings or [action.dest]:
                described[flag] = f"takes {1 if action.nargs is None else action.nargs}, {need}"
                described |= {f"{flag} {choice}": "a choice" for choice in action.choices or ()}
    yield name, described


def surface():
    found = python_surface()
    for command in COMMANDS:
        found |= {
            name: each
            for name, each in options("vtm-bullet", build_parser(command))
            if name.split()[1:2] == [command]
        }
    return found


def fits(was, now):
    """An argument that was required may have been given a default since."""
    return now == was or (was.endswith("required") and str(now).startswith(was.removesuffix("required")))


def breaks(stored, now):
    """Return each way in which a program written against `stored` could fail with `now`."""
    found = [f"{name} is gone" for name in stored if name not in now]
    for name in stored.keys() & now.keys():
        found += [
            f"{name}: {key} was '{was}'"
            for key, was in stored[name].items()
            if not fits(was, now[name].get(key))
        ]
        found += [
            f"{name}: {key} is new and required"
            for key in now[name].keys() - stored[name].keys()
            if now[name][key].endswith("required")
        ]
    return found


if __name__ == "__main__":
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    now = surface()
    merged = {name: now.get(name, {}) | stored.get(name, {}) for name in sorted({*stored, *now})}
    for name, arguments in now.items():
        merged[name] |= {key: each for key, each in arguments.items() if fits(merged[name][key], each)}
    STORED.write_text(
        "{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in merged.items()) + "\n}\n"
    )
