"""From a `Scenario` to a file that reads back as the same scenario."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from .._common.errors import InputError
from .._common.files import PathLike, as_path, replacing, write_text
from .._formats.fields import Json
from .._formats.table_file import table_text
from .._formats.yaml_file import read_yaml
from .._model.commands import Command
from .._model.drives import TorqueTable, Track
from .._model.switches import Switch
from .drive_tables import COLUMNS
from .keys import NO_LIMIT, SCHEMA, SWITCHES
from .model_reference import model_keys
from .scenario import Scenario

# The keys under a joint, and the arguments of `Scenario` that hold them by joint name. Drives aside.
JOINT_SETTINGS = {
    "position": "q",
    "velocity": "v",
    **{key: key for key in ("rotor_inertia", "damping", "friction", "restitution", "limits")},
}
# Beyond this many numbers in all, tables go into CSV files, which are far quicker to read.
MAX_INLINE_NUMBERS = 10_000


def write_scenario(scenario: Scenario, path: PathLike) -> None:
    """Write a scenario in SI, to the last digit, leaving out what has its default."""
    file = as_path(path, "path")
    content = _changed(
        scenario, ("description", "step", "gravity", "ground", "payload", "tool", "tool_point")
    )
    content |= {"version": 1, "duration": scenario.duration, **model_keys(scenario.model, file)}
    if scenario.payload:
        content["payload"] = _changed(scenario.payload)
    sections = {
        "base": _changed(scenario.base),
        "joints": _joints(scenario, file),
        "switches": {name: _switch(switch) for name, switch in scenario.switches.items()},
        "commands": [_command(command) for command in scenario.commands],
        "plane": scenario.plane,
        "actuated": scenario.actuated,
        "regimes": scenario.regimes,
    }
    content |= {key: section for key, section in sections.items() if section}
    ordered = _plain({key: content[key] for key in SCHEMA.fields if key in content})
    text = yaml.safe_dump(ordered, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)
    with replacing(file) as scratch:
        # A scenario with no lists would otherwise come out on one line, in braces.
        block = yaml.safe_dump(ordered, sort_keys=False, allow_unicode=True) if text[0] == "{" else text
        scratch.write_text(block, encoding="utf-8", newline="")
        try:
            read_yaml(scratch)
        except InputError as error:
            reason = str(error).replace(str(scratch), str(file))
            raise InputError(f"{file} is not written, since it could not be read back: {reason}") from None


def _changed(item: Any, names: Iterable[str] | None = None) -> Json:
    """Return a data class's fields that differ from their defaults; positional ones first."""
    wanted = sorted(fields(item), key=lambda field: bool(field.kw_only))
    return {
        field.name: getattr(item, field.name)
        for field in wanted
        if (names is None or field.name in names)
        and (field.default is MISSING or getattr(item, field.name) != field.default)
    }


def _plain(value: Any) -> Any:
    """Return nested values as fresh lists, dicts and Python numbers, which need no tag or alias."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _switch(switch: Switch) -> Json:
    kind, record = next((kind, record) for kind, (cls, record) in SWITCHES.items() if isinstance(switch, cls))
    changed = _changed(switch)
    return {"type": kind, **{key: changed[key] for key in record.fields if key in changed}}


def _command(command: Command) -> Json:
    entry: Json = {"at": command.at, command.action: command.switch}
    return entry | {"when": _changed(command.when)} if command.when else entry


def _joints(scenario: Scenario, file: Path) -> dict[str, Json]:
    joints: dict[str, Json] = {name: {} for name in scenario.model.joints}
    for key, setting in JOINT_SETTINGS.items():
        given = getattr(scenario, setting)
        if isinstance(given, np.ndarray):
            given = {name: value for name, value in zip(joints, given, strict=True) if value}
        for name, value in given.items():
            if key == "limits":
                joints[name][key] = [NO_LIMIT if math.isinf(end) else end for end in map(float, value)]
            else:
                joints[name][key] = float(value)
    tables = {
        name: drive for name, drive in scenario.drives.items() if isinstance(drive, TorqueTable | Track)
    }
    inline = (
        sum(len(each) for drive in tables.values() for each in _lists(drive).values()) <= MAX_INLINE_NUMBERS
    )
    for name, drive in scenario.drives.items():
        entry: Any = drive
        if name in tables:
            entry = _changed(drive) if inline else _beside(file, tables[name])
        joints[name]["track" if isinstance(drive, Track) else "torque"] = entry
    return {name: settings for name, settings in joints.items() if settings}


def _lists(drive: TorqueTable | Track) -> Json:
    return _changed(drive, COLUMNS[type(drive)])


def _beside(file: Path, drive: TorqueTable | Track) -> Json:
    """Write a drive's table as CSV. Its name holds its digest, so no other scenario's table is replaced."""
    lists = _lists(drive)
    text = table_text([COLUMNS[type(drive)][key][0] for key in lists], np.column_stack(list(lists.values())))
    name = f"{file.stem}.{hashlib.sha256(text.encode()).hexdigest()[:10]}.csv"
    write_text(file.parent / name, text)
    return {"file": name, **{key: value for key, value in _changed(drive).items() if key not in lists}}
