"""The `vtm-bullet` command: choose a subcommand, and turn its outcome into an exit status."""

from __future__ import annotations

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

from .._common.errors import Error, ModelWarning
from .arguments import COMMANDS as COMMANDS
from .arguments import build_parser as build_parser
from .output import Exit, fresh_line, print_warning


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
            status = int(importlib.import_module(f"{__package__}.{arguments.command}").run(arguments))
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
        for name, level in (("vtm_bullet", logging.INFO), ("matplotlib", logging.WARNING)):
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
