"""A study's `search` section, as checked data and as fields of the file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._common import values
from ..._common.errors import FieldError
from ..._common.values import by_name
from ..._formats import units
from ..._formats.fields import Choice, Either, Flag, Integer, ListOf, Named, Quantity, Record, Text
from .sections import distinct, listed, one_of, section

# Each stop keeps a few single-precision figures, so this bounds the memory.
MAX_SAMPLES = 10_000_000
PARAMETERS = {
    "uniform": (),
    "normal": ("mean", "deviation"),
    "lognormal": ("mean", "deviation"),
    "triangular": ("mode",),
}

# SI, or text with a unit. Which unit is right depends on the input, so text is read later.
Amount = float | str


def _amount(given: Any, *path: str | int) -> Amount:
    return given if isinstance(given, str) else values.number(given, *path)


@dataclass(frozen=True, kw_only=True)
class Spread:
    """The `range` in which the worst case is sought, and the `distribution`, cut to it, that gives the odds."""

    range: Sequence[Amount]
    distribution: str = "uniform"
    mean: Amount | None = None
    deviation: Amount | None = None
    mode: Amount | None = None

    def __post_init__(self) -> None:
        ends = listed(self.range, "range")
        if len(ends) != 2:
            raise FieldError(("range",), f"has {len(ends)} values. Give the lowest and the highest.")
        values.store(self, range=tuple(_amount(end, "range", k) for k, end in enumerate(ends)))
        one_of(self.distribution, tuple(PARAMETERS), "distribution")
        for name in ("mean", "deviation", "mode"):
            given, needed = getattr(self, name), name in PARAMETERS[self.distribution]
            if given is None and needed:
                raise FieldError((name,), f"is missing. A {self.distribution} distribution needs it.")
            if given is not None and not needed:
                problem = (
                    f"means nothing for a {self.distribution} distribution. Name another, or leave it out."
                )
                raise FieldError((name,), problem)
            if given is not None:
                values.store(self, **{name: _amount(given, name)})


@dataclass(frozen=True, kw_only=True)
class Search:
    """What to `vary`, by dotted key, and how many stops to sample in category 0 and in the driven ones."""

    vary: Mapping[str, Any] = field(default_factory=dict)
    categories: Sequence[int] | None = None
    samples: int | None = None
    driven_samples: int | None = None
    seed: int = 0
    confidence: float = 0.95
    highest_speed: bool = True

    def __post_init__(self) -> None:
        values.store(
            self,
            vary={key: _varied(each, "vary", key) for key, each in by_name(self.vary, "vary").items()},
            seed=values.count(self.seed, "seed"),
            confidence=values.number(self.confidence, "confidence", least=0.5, most=0.999999),
            highest_speed=values.flag(self.highest_speed, "highest_speed"),
        )
        if self.categories is not None:
            given = [values.count(each, "categories") for each in listed(self.categories, "categories")]
            values.store(self, categories=distinct(sorted(given), "categories"))
        for name in ("samples", "driven_samples"):
            if getattr(self, name) is not None:
                count = values.count(getattr(self, name), name)
                if not 0 < count <= MAX_SAMPLES:
                    raise FieldError((name,), f"is {count}. Give 1 to {MAX_SAMPLES:,}.")
                values.store(self, **{name: count})


def _varied(given: Any, *path: str) -> Spread | Amount:
    if isinstance(given, list | tuple):
        given = {"range": given}
    return section(Spread, given, *path) if isinstance(given, Mapping | Spread) else _amount(given, *path)


_RANGE = ListOf("The lowest and the highest value.", Text(""), length=2)
_SPREAD = Record(
    "A distribution, cut to a range.",
    {
        "range": _RANGE,
        "distribution": Choice("By default, uniform.", tuple(PARAMETERS)),
        "mean": Text("Of a normal or lognormal distribution, before it is cut."),
        "deviation": Text("Its standard deviation, before it is cut."),
        "mode": Text("The peak of a triangular distribution."),
    },
    required=["range"],
)
_SAMPLES = Integer("How many stops to sample in category 0.", least=1, most=MAX_SAMPLES)

SEARCH = Record(
    "Seeks the worst stop, and its odds, over ranges of pose, speed and any other input.",
    {
        "vary": Named(
            "By key, such as position.joint2 or joints.*.brake.torque. A % is a share of the study's value.",
            Either("One value, a range or a distribution.", single=Text(""), listed=_RANGE, mapping=_SPREAD),
        ),
        "categories": ListOf("The stop categories to search. By default the study's.", Integer("", most=2)),
        "samples": _SAMPLES,
        "driven_samples": replace(_SAMPLES, about="How many in each of categories 1 and 2."),
        "seed": Integer("Another seed gives other samples."),
        "confidence": Quantity("The confidence of each bound on a quantile or a share.", units.FRACTION),
        "highest_speed": Flag("Whether to seek the highest speed that meets the limits. By default, yes."),
    },
)
