"""Keys that are declared once, on the dataclass that holds them.

    @dataclass(frozen=True, kw_only=True)
    class Cell(Checked):
        intrusion: Annotated[float, Quantity("How far a hand reaches in.", LENGTH, least=0)]    # required
        height: Annotated[float | None, Quantity("Of the fence.", LENGTH)] = None
        corner: Annotated[TakesVector, vector("Where it starts.", LENGTH)] = default(ORIGIN)
        door: Annotated[Takes[Door, Json], section("The way in.", Door)] = default(factory=Door)
        source: Path | None = None                                                              # not a key

        def __post_init__(self) -> None:
            super().__post_init__()     # checks and converts each key; rules between keys follow
            ...

    SCHEMA = section("A cell.", Cell, others={"version": Version()})    # the reader, and the JSON Schema
    content, root = read_file(path, SCHEMA)     # SI, and only the keys given; sections are dicts
    with root.locating():                       # a FieldError raised here gets its file, line and column
        cell = Cell(**content)

- A key's annotation starts with `Annotated[`, not with an alias. It is evaluated once, at the first use.
- A key whose default is None may be None. One without a default is required.
- `ListOf` stores a tuple and `Named` a dict, each with its items checked. `Text`, `FilePath`, `Pair` and
  `Tagged` check nothing. Any field takes another check with `check=`; `values.unchecked` leaves it to the class.
- A `JointQuantity` in the content is unread until `read_at_joint` is told its joint.
- `values.Takes` gives mypy the type of an attribute whose argument accepts more; see there.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, replace
from functools import cache, partial
from inspect import get_annotations
from typing import Any, TypeVar

from .._common import values
from .._common.errors import FieldError, choices
from .fields import Field, Record

Kind = TypeVar("Kind")


class Checked:
    """The base of a frozen dataclass whose declared keys are checked and converted when it is built."""

    def __post_init__(self) -> None:
        kind: type = type(self)
        for name, check, optional in _checks(kind):
            if (value := getattr(self, name)) is not None or not optional:
                object.__setattr__(self, name, check(value, name))


@cache
def declared(kind: type) -> Mapping[str, Field]:
    """Return a class's keys: its own in their order, then those that it inherits."""
    found: dict[str, Field] = {}
    for base in kind.__mro__:
        for name, hint in get_annotations(base).items():
            if isinstance(hint, str) and hint.startswith("Annotated["):
                hint = eval(hint, vars(sys.modules[base.__module__]))  # As `typing.get_type_hints` does.
            for each in getattr(hint, "__metadata__", ()):
                if isinstance(each, Field):
                    found.setdefault(name, each)
    return found


def section(
    about: str,
    kind: type,
    *,
    others: Mapping[str, Field | None] | None = None,
    order: str = "",
    **options: Any,
) -> Record:
    """Return the field for a class's keys. As a Python argument it takes the class, or a dict for it.

    Args:
        about: What an editor shows for it.
        kind: The dataclass.
        others: The keys that a file has besides, or reads differently. None takes one out of the file.
        order: Keys, with spaces between them, that come first in messages and in files that are written.
        options: For the `Record`, such as `build=kind` to read an object and not a dict.
    """
    keys = {**dict.fromkeys(order.split()), **declared(kind), **(others or {})}
    known = {name: field for name, field in keys.items() if field}
    required = [name for name in known if name in _required(kind)]
    return replace(Record(about, known, required=required, check=partial(built, kind)), **options)


def built(kind: type[Kind], given: Any, *path: str | int) -> Kind:
    """Return a dataclass from itself, or from a dict of its arguments."""
    if isinstance(given, kind):
        return given
    try:
        given, known = values.by_name(given), [each.name for each in fields(kind)]  # type: ignore[arg-type]
        for key in given:
            if key not in known:
                raise FieldError((key,), f"is not a known key. {choices(key, known)}")
        for key in _required(kind):
            if key not in given:
                raise FieldError((key,), "is missing. Add it.")
        return kind(**given)
    except FieldError as error:
        raise error.under(*path) from None


def changed_keys(item: Any) -> dict[str, Any]:
    """Return the values of a dataclass's keys, where they differ from their defaults."""
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory()
        for each in fields(item)
    }
    return {
        name: value for name in declared(item.__class__) if (value := getattr(item, name)) != defaults[name]
    }


def _required(kind: type) -> list[str]:
    return [each.name for each in fields(kind) if each.default is each.default_factory is MISSING]


@cache
def _checks(kind: type) -> list[tuple[str, Callable[..., Any], bool]]:
    """Return each key's name, its check, and whether it may be None."""
    optional = {each.name for each in fields(kind) if each.default is None}
    return [(name, key.check or key.convert, name in optional) for name, key in declared(kind).items()]
