"""What a result is made from: a study's inputs with their sources."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ..._common.errors import FieldError, choices
from ..._formats.fields import Either, Field, JointQuantity, ListOf, Named, Quantity, Record
from ..._formats.units import at_joint
from .arm import StudiedArm
from .keys import SCHEMA, StudyKeys, content

# The keys that describe the robot and its cell. The others choose what to try.
PHYSICAL = (
    "gravity",
    "base",
    "payload",
    "tool_point",
    "reaction_time",
    "ramp_time",
    "settling_time",
    "joints",
    "program",
    "separation",
    "safeguards",
)
CHOSEN = ("program.every", "program.failed_brakes", "program.highest_speed")


@dataclass(frozen=True)
class Input:
    """One input: its dotted key, its SI value, that unit, and where it comes from."""

    key: str
    value: Any
    unit: str
    source: str


def inputs(study: StudyKeys) -> list[Input]:
    """Return every physical input, with defaults and what the URDF supplies."""
    return [Input(key, value, unit, _mark(study.sources, key)) for key, value, unit in _values(study)]


def check_sources(study: StudyKeys) -> None:
    """Refuse a key of the study's `sources` that marks nothing."""
    keys = [key for key, _, _ in _values(study)] if study.sources else []
    # What is not named counts as assumed, so that mark may outlive its key.
    for pattern in (
        pattern for pattern, mark in study.sources.items() if mark != "assumed" or not study.published
    ):
        if not any(covers(pattern, key) for key in keys):
            raise FieldError(("sources", pattern), f"is not an input of this study. {choices(pattern, keys)}")


def _values(study: StudyKeys) -> Iterator[tuple[str, Any, str]]:
    everything = content(study, defaults=True)
    arm, model = StudiedArm(study), study.model
    yield "model", f"{model.name}: geometry, limits and inertias of {model.mass:g} kg", ""
    for key in PHYSICAL:
        if key != "joints":
            yield from _leaves(key, everything.get(key, {}), SCHEMA.fields[key], prismatic=False)
            continue
        for joint, axis in arm.axes.items():
            given = content(axis.given, defaults=True)
            if joint in arm.driven:
                supplied = {
                    "speed": axis.speed,
                    "drive_torque": axis.drive_torque,
                    "deceleration": axis.deceleration,
                }
                given = {name: each for name, each in supplied.items() if each < math.inf} | given
            keys = _inner(SCHEMA.fields[key], joint)
            yield from _leaves(f"joints.{joint}", given, keys, prismatic=axis.prismatic)


def _leaves(key: str, value: Any, field: Field | None, *, prismatic: bool) -> Iterator[tuple[str, Any, str]]:
    if field is None or key in CHOSEN or value is False or value == []:
        return
    if isinstance(value, list) and isinstance(value[0], dict):
        listed = field.listed if isinstance(field, Either) else field
        assert isinstance(listed, ListOf)
        for k, each in enumerate(value):
            yield from _leaves(f"{key}.{k}", each, listed.item, prismatic=prismatic)
        return
    if key.startswith("program.moves.") and key.endswith(".to"):
        parts = [f"{name}: {each}" for name, each in value.items()] if isinstance(value, dict) else value
        yield key, ", ".join(map(str, parts)), ""
        return
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(f"{key}.{name}", each, _inner(field, name), prismatic=prismatic)
        return
    yield key, getattr(value, "name", value), _unit(field, prismatic=prismatic)


def _inner(field: Field, name: str) -> Field | None:
    inner = field.mapping if isinstance(field, Either) else field
    assert isinstance(inner, Named | Record)
    return inner.item if isinstance(inner, Named) else inner.fields.get(str(name))


def _unit(field: Field, *, prismatic: bool) -> str:
    if isinstance(field, JointQuantity):
        return at_joint(field.dimension, prismatic=prismatic).si
    if isinstance(field, Quantity):
        return field.dimension.si
    inner = getattr(field, "item", None) or getattr(field, "single", None) or getattr(field, "first", None)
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
