"""Telling the kinds of file apart, so that one given to the wrong command is sent to the right one."""

from __future__ import annotations

import shlex

from .._common.files import PathLike
from .node import Node

# The command that takes each kind of YAML file.
COMMANDS = {"scenario": "run", "study": "estop", "rig": "run SCENARIO --rig"}
# Keys that only one kind has.
MARKS = {
    "scenario": ("commands", "ground", "regimes", "actuated"),
    "study": ("reaction_time", "categories", "table", "program", "search", "separation"),
    "rig": ("port", "usb_serial", "modbus", "lease", "simulated_only"),
}


def kind_of(root: Node) -> str | None:
    """Return the kind of a YAML file, unless its keys fit several kinds or contradict each other."""
    kinds = {kind for kind, keys in MARKS.items() if any(map(root.child, keys))}
    if root.child("model") and root.child("switches"):
        kinds.add("scenario")
    if root.child("model") and "rig" in kinds:
        return None
    return kinds.pop() if len(kinds) == 1 else None


def how_to_use(source: PathLike, kind: str) -> str:
    """Return the sentence that names the command for a file of this kind."""
    name = shlex.quote(str(source))
    if kind != "robot":
        return f"Use `vtm-bullet {COMMANDS[kind]} {name}`."
    return (
        f'Look at it with `vtm-bullet check {name}`, name it in a scenario file as "model: {source}", '
        f"or start a study of it with `vtm-bullet estop --init {name}`."
    )
