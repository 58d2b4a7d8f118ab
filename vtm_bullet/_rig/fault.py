"""The error that a rig raises. It is not with the others, which lie below the `Result` that it carries."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._common.errors import Error

if TYPE_CHECKING:  # The command line imports this module to explain any error, so it stays light.
    from .._scenario.result import Result


class RigFault(Error, RuntimeError):
    """The rig tripped or could not be reached.

    Attributes:
        result: The `Result` of the run so far, or None if there was no run.
    """

    result: Result | None = None
