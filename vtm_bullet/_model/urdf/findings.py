"""What reading a URDF turned up, gathered so that a fault in forty links is one warning."""

from __future__ import annotations

from ..._common.errors import listed
from .elements import Element


class Findings:
    """Warnings by kind. Each message holds `{}` where the parts that it concerns are listed."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}
        self._subjects: dict[str, dict[str, None]] = {}
        self._forbidding: set[str] = set()

    def add(self, element: Element, message: str, subject: str, *, forbids_run: bool = False) -> None:
        """Note that `message` holds for `subject`, which the file describes at `element`."""
        self._places.setdefault(message, element.place)
        self._subjects.setdefault(message, {})[subject] = None
        if forbids_run:
            self._forbidding.add(message)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every finding, each at the line where it first occurs."""
        return tuple(map(self._sentence, self._places))

    @property
    def defects(self) -> tuple[str, ...]:
        """The findings that forbid a run."""
        return tuple(self._sentence(message) for message in self._places if message in self._forbidding)

    def _sentence(self, message: str) -> str:
        return f"{self._places[message]}: {message.format(listed(list(self._subjects[message])))}"
