"""A study's values by their dotted keys: listing them with their sources, and changing them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from ..._common.errors import FieldError, choices
from ..._common.values import by_name
from ..._formats.fields import Field, ListOf, Named, Quantity, Record
from ..._formats.units import at_joint
from ..._model.model import robot_of
from ..._scenario.joint_fields import JointQuantity
from ..motion.trajectory import Trajectory
from .keys import SCHEMA
from .sections import MARKS, one_of

if TYPE_CHECKING:
    from .study import Study

# The keys that describe the robot and its cell. The others choose what to try.
PHYSICAL = ("gravity", "base", "payload", "tool_point", "reaction_time", "joints", "program", "separation")
CHOSEN = ("program.every", "program.failed_brakes")


@dataclass(frozen=True)
class Input:
    """One input: its dotted key, its SI value, that unit, and where it comes from."""

    key: str
    value: Any
    unit: str
    source: str


def content(value: Any, *, defaults: bool) -> Any:
    """Return nested dataclasses as plain dicts and lists, with or without their default values."""
    if isinstance(value, Trajectory):
        return value.source
    if is_dataclass(value):
        given = {}
        for each in fields(value):
            item = getattr(value, each.name)
            default = each.default if each.default_factory is MISSING else each.default_factory()
            if each.name not in ("model", "source") and item is not None and (defaults or item != default):
                given[each.name] = content(item, defaults=defaults)
        return given
    if isinstance(value, Mapping):
        return {key: content(each, defaults=defaults) for key, each in value.items()}
    return [content(each, defaults=defaults) for each in value] if isinstance(value, list | tuple) else value


def inputs(study: Study) -> list[Input]:
    """Return every physical input, with defaults and what the URDF supplies."""
    return [Input(key, value, unit, _mark(study.sources, key)) for key, value, unit in _values(study)]


def check_sources(study: Study) -> dict[str, str]:
    """Return the study's `sources`, refusing a key that marks nothing."""
    sources = by_name(study.sources, "sources")
    keys = [key for key, _, _ in _values(study)] if sources else []
    for pattern, mark in sources.items():
        one_of(mark, MARKS, "sources", pattern)
        if not any(covers(pattern, key) for key in keys):
            raise FieldError(("sources", pattern), f"is not an input of this study. {choices(pattern, keys)}")
    return sources


def changed(holder: Any, changes: Mapping[str, Any]) -> Any:
    """Return nested dataclasses and dicts with the values at these dotted keys replaced, all checked anew."""
    current = (
        dict(holder or {})
        if not is_dataclass(holder)
        else {f.name: getattr(holder, f.name) for f in fields(holder)}
    )
    new: dict[str, Any] = {}
    below: dict[str, dict[str, Any]] = {}
    for key, value in changes.items():
        # A joint's name may itself hold a dot.
        known = (name for name in current if key == name or key.startswith(f"{name}."))
        head = max(known, key=len, default=key.partition(".")[0])
        if is_dataclass(holder) and head not in current:
            raise FieldError((head,), f"is not a known key. {choices(head, current)}")
        if key == head:
            new[head] = value
        else:
            below.setdefault(head, {})[key.removeprefix(f"{head}.")] = value
    for head, inner in below.items():
        part = new.get(head, current.get(head))
        if not (part is None or isinstance(part, Mapping) or is_dataclass(part)):
            raise FieldError((head,), "has no keys under it. Give its whole value.")
        try:
            new[head] = changed(part, inner)
        except FieldError as error:
            raise error.under(head) from None
    return replace(holder, **new) if is_dataclass(holder) else current | new  # type: ignore[type-var]


def _values(study: Study) -> Iterator[tuple[str, Any, str]]:
    everything = content(study, defaults=True)
    model = study.model
    yield "model", f"{model.name}: geometry, limits and inertias of {model.mass:g} kg", ""
    for key in PHYSICAL:
        if key != "joints":
            yield from _leaves(key, everything.get(key, {}), SCHEMA.fields[key], prismatic=False)
            continue
        axis = _inner(SCHEMA.fields[key], "")
        for joint in robot_of(model).movable:
            given = content(study._axis(joint.name), defaults=True)
            if joint.name in study._driven:
                supplied = {
                    "speed": study._speed(joint.name),
                    "drive_torque": study._drive_torque(joint.name),
                }
                given = {name: each for name, each in supplied.items() if each < math.inf} | given
            yield from _leaves(f"joints.{joint.name}", given, axis, prismatic=joint.kind == "prismatic")


def _leaves(key: str, value: Any, field: Field | None, *, prismatic: bool) -> Iterator[tuple[str, Any, str]]:
    if field is None or key in CHOSEN or value is False or value == []:
        return
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(f"{key}.{name}", each, _inner(field, name), prismatic=prismatic)
        return
    yield key, getattr(value, "name", value), _unit(field, prismatic=prismatic)


def _inner(field: Field, name: str) -> Field | None:
    assert isinstance(field, Named | Record)
    return field.item if isinstance(field, Named) else field.fields.get(name)


def _unit(field: Field, *, prismatic: bool) -> str:
    if isinstance(field, JointQuantity):
        return at_joint(field.dimension, prismatic=prismatic).si
    if isinstance(field, Quantity):
        return field.dimension.si
    inner = (
        field.item if isinstance(field, ListOf) else getattr(field, "single", getattr(field, "first", None))
    )
    return _unit(inner, prismatic=prismatic) if inner else ""


def covers(pattern: str, key: str) -> bool:
    # Only * is special: names may hold brackets.
    pattern = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(key, pattern) or fnmatchcase(key, f"{pattern}.*")


def _mark(sources: Mapping[str, str], key: str) -> str:
    """Return the mark of the most specific pattern that covers `key`."""
    covering = [pattern for pattern in sources if covers(pattern, key)]
    best = max(covering, key=lambda pattern: (pattern.count("."), -pattern.count("*")), default=None)
    return "assumed" if best is None else sources[best]
