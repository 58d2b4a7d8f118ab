"""What reading a URDF turned up, gathered so that a fault in forty links is one warning."""

from __future__ import annotations

from ..._common.errors import listed
from .elements import Element


class Findings:
    """Warnings by kind. Each message holds `{}` where the parts that it concerns are listed."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}
        self._subjects: dict[str, dict[str, None]] = {}
        self._costs: dict[str, str] = {}

    def add(self, element: Element, message: str, subject: str, *, costs: str = "") -> None:
        """Note that `message` holds for `subject`, which the file describes at `element`.

        `costs` is what is lost by it: "the run", "collision mesh" or "visual mesh".
        """
        self._places.setdefault(message, element.place)
        self._subjects.setdefault(message, {})[subject] = None
        if costs:
            self._costs[message] = costs

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every finding, each at the line where it first occurs."""
        return tuple(map(self._sentence, self._places))

    def costing(self, lost: str) -> tuple[str, ...]:
        """Return the findings by which that is lost."""
        return tuple(self._sentence(message) for message in self._places if self._costs.get(message) == lost)

    def _sentence(self, message: str) -> str:
        return f"{self._places[message]}: {message.format(listed(list(self._subjects[message])))}"
