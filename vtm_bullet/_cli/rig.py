"""`vtm-bullet rig`: list ports, serve the mock, or show, clear or test a rig."""

from __future__ import annotations

import argparse
from typing import Any

from .._rig.mock import serve
from .._rig.mock.device import MockDevice
from .output import Exit, add_json_option, print_json, print_table

_ACTIONS = {
    "list": "list the serial ports without opening them (the default)",
    "status": "show a rig's state, outputs and feedback, changing nothing",
    "clear": "clear a latched fault, which arms nothing",
    "test": "cycle each channel after asking, and print its delays as a scenario takes them",
    "serve": "serve the mock on a pseudo-terminal, printing its path and then each change",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions and their options."""
    parser.set_defaults(action="list", json=False)
    actions = parser.add_subparsers(metavar="ACTION", dest="action")
    parsers = {
        name: actions.add_parser(
            name, help=about, description=f"{about[0].upper()}{about[1:]}.", allow_abbrev=False
        )
        for name, about in _ACTIONS.items()
    }
    for name in ("status", "clear", "test"):
        parsers[name].add_argument("rig", metavar="RIG", help="a serial port, a rig file, or mock")
    test = parsers["test"]
    test.add_argument(
        "--channel", type=int, action="append", metavar="N", help="test only this one; may be repeated"
    )
    test.add_argument("--cycles", type=int, default=3, metavar="N", help="for each channel (default 3)")
    test.add_argument("--yes", action="store_true", help="do not ask before each channel moves")
    for name in ("list", "status", "test"):
        add_json_option(parsers[name])
    serve.add_arguments(parsers["serve"])


def run(arguments: argparse.Namespace) -> Exit:
    """Carry out the action."""
    actions = {"status": _status, "clear": _clear, "test": _test, "serve": _serve}
    actions.get(arguments.action, _list)(arguments)
    return Exit.DONE


def _list(arguments: argparse.Namespace) -> None:
    from .._rig.line import list_ports

    ports = list_ports()
    if arguments.json:
        print_json({"ports": ports})
    elif ports:
        rows = ([text or "" for text in port.values()] for port in ports)
        print_table(["port", "description", "USB serial number", "stable path"], rows, align="<<<<")
    else:
        print("No serial ports were found. `vtm-bullet rig serve` makes one with a mock rig behind it.")


def _status(arguments: argparse.Namespace) -> None:
    from .._rig.rig import Rig, host_of

    with host_of(Rig(arguments.rig)).connected() as link:
        status = {"port": link.line.name, **link.status()}
    if arguments.json:
        print_json(status)
        return
    width = max(map(len, status))
    for key, value in status.items():
        print(f"{key.replace('_', ' '):{width}}  {_in_words(value)}")


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{name} {each}" for name, each in value.items())
    return "none" if value is None else str(value)


def _clear(arguments: argparse.Namespace) -> None:
    from .._rig.rig import Rig

    Rig(arguments.rig).clear()
    print("The rig has no fault now.")


def _test(arguments: argparse.Namespace) -> None:
    from .cycling import cycle_channels

    cycle_channels(arguments)


def _serve(arguments: argparse.Namespace) -> None:
    serve.serve(MockDevice(), arguments)
