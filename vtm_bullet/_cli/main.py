"""The `vtm-bullet` command: choose a subcommand, and turn its outcome into an exit status."""

from __future__ import annotations

import argparse
import errno
import importlib
import io
import logging
import os
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from .._common.errors import Error, ModelWarning
from .._common.version import __version__
from .output import Exit, fresh_line, print_warning

# Each is a module here with `add_arguments(parser)` and `run(arguments) -> Exit`.
COMMANDS = {
    "run": "simulate a scenario, in PyBullet or standalone, and mirror it to a rig",
    "check": "say what a URDF, scenario, study or rig file holds, and what looks wrong",
    "examples": "list the bundled examples, or copy one out to edit",
    "estop": "validate emergency stops, from a study to a report",
    "fit": "fit brake delay, rise and torque to recorded stops",
    "analyze": "test whether switching makes a mechanism controllable",
    "plan": "plan a motion for the two-link mechanism or the rolling ball",
    "rig": "list ports, show a rig's status, test its channels, or serve the mock",
    "schema": "print the JSON Schema of a kind of file, for editors",
}


class _Parser(argparse.ArgumentParser):
    """Takes `--verbose`, and so do the parsers of its subcommands, which argparse makes of the same class."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        about = "say on standard error what is compiled, cached, connected and chosen"
        self.add_argument("--verbose", action="store_true", default=argparse.SUPPRESS, help=about)


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Return the parser. Only the chosen command is imported, which keeps `--help` quick."""
    parser = _Parser(
        prog="vtm-bullet",
        description="Brakes, clamps and wheels that obey the momentum balance.",
        epilog="Exit status: 0 done, 1 a stated limit was not met, 2 bad input, 3 rig fault, 4 unexpected error.",
    )
    version = f"vtm-bullet {__version__}"
    parser.add_argument("--version", action="version", version=version)
    # These abbreviations of it are older than --verbose.
    parser.add_argument("--v", "--ve", "--ver", action="version", version=version, help=argparse.SUPPRESS)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        # An abbreviation that worked once would have to keep working beside every later option.
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(f"{__package__}.{name}")
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    # Python has None for a stream that was closed when it started.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the terminal's encoding.
    try:
        chosen = next((word for word in words if not word.startswith("-")), None)
        arguments = build_parser(chosen).parse_args(words)
        with _reporting(verbose="verbose" in arguments):
            status = int(arguments.handler(arguments))
        sys.stdout.flush()  # Here, where a failure is caught.
        return status
    except BaseException as error:
        if isinstance(error, SystemExit) and error.code in (Exit.DONE, Exit.BAD_INPUT):
            raise  # From argparse.
        status, message = _explain(error)
        with suppress(OSError):
            if status == Exit.UNEXPECTED and "--verbose" in words:
                traceback.print_exception(error)
            if message:
                print(message, file=sys.stderr)
        return status
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would fail again at exit, and put its own status in place of ours.
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _reporting(*, verbose: bool) -> Iterator[None]:
    """Show warnings as plain lines on standard error, and the log too if `verbose`."""
    handler = logging.StreamHandler() if verbose else logging.NullHandler()
    handler.setFormatter(logging.Formatter(f"{fresh_line()}[%(relativeCreated)6d ms] %(message)s"))
    homes = [os.path.expanduser(each) for each in ("~", "~/.cache", "~/.cache/matplotlib")]
    if {"MPLCONFIGDIR", "XDG_CACHE_HOME"}.isdisjoint(os.environ) and not any(
        os.access(each, os.W_OK) for each in homes
    ):
        # We use only matplotlib's own fonts. With no home, each run would look for others, and fontconfig complain.
        os.environ["MPL_IGNORE_SYSTEM_FONTS"] = "1"
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.simplefilter("default", ModelWarning)
        warnings.showwarning = lambda message, *_, **__: print_warning(message)
        # Without a handler, matplotlib would print its complaints about a missing home folder.
        for name, level in (("vtm_bullet", logging.DEBUG), ("matplotlib", logging.WARNING)):
            logger = logging.getLogger(name)
            undo.callback(logger.setLevel, logger.level)
            undo.callback(logger.removeHandler, handler)
            logger.addHandler(handler)
            if verbose:
                logger.setLevel(level)
        yield


def _explain(error: BaseException) -> tuple[Exit, str]:
    """Return the exit status for an error, and what to say."""
    from .._rig.fault import RigFault

    if isinstance(error, RigFault):
        return Exit.RIG_FAULT, f"rig fault: {error}"
    if isinstance(error, Error):
        return Exit.BAD_INPUT, f"error: {error}"
    # Ctrl-C while a compiled module loads comes out as the cause of an ImportError.
    if isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__, KeyboardInterrupt):
        return Exit.INTERRUPTED, "interrupted"
    if isinstance(error, BrokenPipeError):
        return Exit.BROKEN_PIPE, ""  # The reader left, as `head` does.
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return Exit.BAD_INPUT, f"error: {error.filename or 'the output'} cannot be written: the disk is full."
    if isinstance(error, OSError):
        try:
            tempfile.gettempdir()
        except OSError:
            return Exit.BAD_INPUT, "error: No folder for temporary files can be written. Set TMPDIR to one."
    advice = "This is no verdict on any limit. To report it, give the traceback that --verbose shows."
    return Exit.UNEXPECTED, f"unexpected error: {type(error).__name__}: {error}\n{advice}"
