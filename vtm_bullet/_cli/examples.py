"""`vtm-bullet examples`: list the bundled examples, or copy one out to edit."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from .._common.errors import InputError, choices
from .._common.files import replacing, writing_together
from .._formats.kinds import COMMANDS
from .._scenario import bundled
from .output import Exit, print_json, print_table


def run(arguments: argparse.Namespace) -> Exit:
    """List or copy."""
    if arguments.name is None:
        _list(as_json=arguments.json)
    else:
        _copy(arguments.name, arguments.to, as_json=arguments.json)
    return Exit.DONE


def _list(*, as_json: bool) -> None:
    rows = [(each.name, each.kind, each.description()) for each in bundled.examples().values()]
    header = ("name", "kind", "description")
    if as_json:
        print_json({"examples": [dict(zip(header, row, strict=True)) for row in rows]})
    else:
        print_table(header, rows, align="<<<")
        print("\nRun a scenario with `vtm-bullet run NAME`. Copy any with `vtm-bullet examples NAME`.")


def _copy(name: str, to: Path, *, as_json: bool) -> None:
    example = bundled.examples().get(name)
    if example is None:
        raise InputError(f'There is no example "{name}". {choices(name, bundled.examples())}')
    target = to if to.suffix.lower() in (".yaml", ".yml") else to / f"{name}.yaml"
    copies = {
        target.parent / path.relative_to(bundled.FOLDER): path.read_bytes() for path in example.companions()
    }
    copies[target] = example.path.read_bytes()
    for path, content in copies.items():
        if os.path.lexists(path) and not (os.path.isfile(path) and path.read_bytes() == content):
            raise InputError(
                f"{path} exists, and is not replaced. Give another place after the example's name."
            )
    with writing_together():
        for path, content in copies.items():
            with replacing(path) as scratch:
                scratch.write_bytes(content)
    if as_json:
        print_json({"files": [str(path) for path in copies]})
    else:
        print(f"Wrote {', '.join(map(str, copies))}. Edit it, then:")
        print(f"  vtm-bullet {COMMANDS[example.kind]} {shlex.quote(str(target))}")
