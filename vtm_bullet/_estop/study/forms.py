"""The shapes that a study gives: those of its zones, and of what the arm carries."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from ..._common import values
from ..._common.errors import FieldError
from ..._common.values import Quaternion, Vector
from ..._formats.checked import Checked, built, section
from ..._formats.fields import (
    Choice,
    Either,
    FilePath,
    ListOf,
    Quantity,
    Text,
    direction,
    quaternion,
    rpy,
    vector,
)
from ..._formats.units import LENGTH
from ..._model.mounting import Payload
from .amounts import bounded

_TURNED = ("orientation", "rpy")
# By type: the keys that it needs, and those that it may have.
SHAPE_KEYS = {
    "box": (("center", "size"), _TURNED),
    "sphere": (("center", "radius"), ()),
    "cylinder": (("center", "radius", "height"), _TURNED),
    "mesh": (("file",), ("scale", "up", "position", *_TURNED)),
}
ZONE_KEYS = {"plane": (("point", "normal"), ())} | SHAPE_KEYS


def _mesh_file(given: object, *path: str | int) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise FieldError(path, f"is {given!r}. Give the path of a mesh, such as press.stl.")
    return Path(given).absolute()


@dataclass(frozen=True, kw_only=True)
class Form(Checked):
    """A box, a sphere, a cylinder or a mesh."""

    type: Annotated[str, Choice("Its shape.", tuple(SHAPE_KEYS))]
    center: Annotated[Vector | None, vector("The centre of a box, a sphere or a cylinder.", LENGTH)] = None
    size: Annotated[Vector | None, vector("The box's three sides.", LENGTH)] = None
    radius: Annotated[float | None, bounded("The sphere's or the cylinder's.", LENGTH, positive=True)] = None
    height: Annotated[float | None, bounded("The cylinder's, along its own z.", LENGTH, positive=True)] = None
    file: Annotated[Path | None, FilePath("The mesh: STL, OBJ, PLY, COLLADA or glTF.", check=_mesh_file)] = (
        None
    )
    scale: Annotated[
        float | None,
        Quantity("The length of one unit in that file, such as 1 mm; by default 1 m.", LENGTH, positive=True),
    ] = None
    up: Annotated[str | None, Choice("The file's axis that points up, before any rpy.", ("y", "z"))] = None
    position: Annotated[Vector | None, vector("Where the file's origin is.", LENGTH)] = None
    orientation: Annotated[Quaternion | None, quaternion("As a quaternion [x, y, z, w].")] = None
    rpy: Annotated[Vector | None, rpy("In place of orientation: roll, pitch and yaw, as in a URDF.")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        needed, optional = ZONE_KEYS[self.type]
        wanted = f"{', '.join(needed[:-1])} and {needed[-1]}".removeprefix(" and ")
        shaping = {key for keys in ZONE_KEYS.values() for key in (*keys[0], *keys[1])}
        for name in needed:
            if getattr(self, name) is None:
                raise FieldError((name,), f"is missing. A {self.type} needs {wanted}.")
        for name in (each.name for each in fields(self) if each.name in shaping):
            if getattr(self, name) is not None and name not in (*needed, *optional):
                also = f" It may have {', '.join(optional)} too." if optional else ""
                raise FieldError((name,), f"means nothing for a {self.type}. Give {wanted}.{also}")
        if self.size and min(self.size) <= 0:
            raise FieldError(("size",), f"is {list(self.size)}. Give three lengths above 0.")
        if self.rpy and self.orientation:
            raise FieldError(("rpy",), "is given beside an orientation. Keep one of the two.")


@dataclass(frozen=True, kw_only=True)
class Zone(Form):
    """A keep-out zone, in world axes."""

    type: Annotated[str, Choice("Its shape.", tuple(ZONE_KEYS))]
    point: Annotated[Vector | None, vector("A point of the plane.", LENGTH)] = None
    normal: Annotated[Vector | None, direction("From the plane to the side on which the robot may be.")] = (
        None
    )
    ignore: Annotated[
        Sequence[str], ListOf("Links that may enter this zone; payload for its shapes.", Text(""))
    ] = ()
    clearance: Annotated[
        float | None, bounded("The least distance from this zone, in place of limits.clearance.", LENGTH)
    ] = None


def _forms(given: object, *path: str | int) -> tuple[Form, ...]:
    if not isinstance(given, list | tuple):
        return (built(Form, given, *path),)
    if not given:
        raise FieldError(path, "is an empty list. Give a shape, or leave it out.")
    return tuple(built(Form, each, *path, k) for k, each in enumerate(given))


def forms(about: str) -> Either:
    """Return the field for one shape or a list of them. It is stored as a tuple."""
    one = section("In the frame of the payload's link.", Form, build=Form)
    return Either(about, mapping=one, listed=ListOf("", one), check=_forms)


@dataclass(frozen=True, kw_only=True)
class ShapedPayload(Payload):
    """A payload, with the shape that a study measures."""

    shape: Annotated[Sequence[Form] | None, forms("Of the tool and its load together.")] = None


def studied_payload(given: Any, *path: str | int) -> Payload:
    """Return a `Payload` from itself or its keys; only with a shape is it a `ShapedPayload`."""
    if isinstance(given, Mapping) and given.get("shape") is not None:
        return built(ShapedPayload, given, *path)
    plain = {key: x for key, x in given.items() if key != "shape"} if isinstance(given, Mapping) else given
    return built(Payload, plain, *path)


def payload_keys(payload: Payload) -> dict[str, Any]:
    """Return the arguments of a payload without its shape."""
    return {each.name: getattr(payload, each.name) for each in fields(Payload)}


def payload_forms(payload: Payload | None) -> tuple[Form, ...]:
    """Return the shapes of a study's payload."""
    return tuple(payload.shape or ()) if isinstance(payload, ShapedPayload) else ()


def turn_of(form: Form) -> Quaternion:
    """Return a shape's orientation, however it is given."""
    return form.orientation or values.quaternion_from_rpy(form.rpy or (0.0, 0.0, 0.0))
