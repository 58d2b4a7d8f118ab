"""How a file names its robot: by a bundled model's name, or by a path from the file's own folder."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .._common.errors import InputError, choices
from .._common.files import PathLike, folders
from .._common.values import by_name
from .._formats.fields import FilePath, ListOf, Named, Text, read_at_joint
from .._formats.node import Node
from .._formats.units import quoted
from .._model.model import Model, robot_of
from .._model.urdf.reader import bundled_models

MODEL = Text("A bundled model's name, or the path of a URDF or xacro file, relative to this file.")
PACKAGE_PATH = ListOf("Folders in which to look for package:// files, relative to this file.", FilePath(""))
XACRO_ARGS = Named("The arguments of a xacro file, by name.", Text(""))
# Beside `model`, these say how to read it.
MODEL_KEYS = {"package_path": PACKAGE_PATH, "xacro_args": XACRO_ARGS}


def read_model(
    root: Node, package_path: Sequence[PathLike], xacro_args: Mapping[str, object] | None = None
) -> Model:
    """Read the robot that `model` and the `MODEL_KEYS` name, whatever the working folder."""
    node = root.at("model")
    name, path, bundled = MODEL.read(node), FilePath("").read(node), bundled_models()
    if not os.path.isfile(path):
        if name not in bundled:
            problem = f"is {quoted(name)}, but there is no file {path}, nor such a bundled model."
            raise node.error(f"{problem} Give a path from this file's folder. {choices(name, bundled)}")
        path = bundled[name]
    given = folders(package_path, "package_path")
    listed = root.at("package_path")
    own = PACKAGE_PATH.read(listed)
    for k, folder in enumerate(own):
        if not os.path.isdir(folder):
            raise listed.at(k).error(f"leads to {folder}, which is not a folder. Check the path.")
    arguments = XACRO_ARGS.read(root.at("xacro_args")) | by_name(xacro_args or {}, "xacro_args")
    with node.opening():
        return Model.from_urdf(path, package_path=[*given, *own], xacro_args=arguments)


def for_joint(content: Any, model: Model, joint: str, named_at: Node) -> Any:
    """Return `content` with each `JointQuantity` in it read for this joint of the model.

    An unknown name is refused at `named_at`, the node that holds or bears it.
    """
    with named_at.locating(lambda _: ()):
        kind = robot_of(model).joint(joint).kind
    return read_at_joint(content, joint, prismatic=kind == "prismatic")


def model_keys(model: Model, file: Path) -> dict[str, Any]:
    """Return the keys by which `file` names `model`, after checking that they lead to this very model."""
    if model.source is None:
        raise InputError(f"{file} cannot be written: {model.name} has no file. Read it from a URDF.")
    searched, arguments = robot_of(model).package_path, dict(robot_of(model).xacro_args)
    try:
        same = Model.from_urdf(model.source, package_path=searched, xacro_args=arguments) == model
    except InputError as error:
        raise InputError(
            f"{file} cannot be written, since its model can no longer be read: {error}"
        ) from None
    if not same:
        raise InputError(
            f"{file} cannot be written: {model.source} does not hold the model that was simulated; "
            "one of the two has changed. Read the model again."
        )
    name = model.source.stem
    bundled = bundled_models().get(name)
    if bundled and bundled.samefile(model.source) and not os.path.isfile(file.parent / name):
        return {"model": name}
    keys = {"package_path": [seen_from(file, each) for each in searched], "xacro_args": arguments}
    return {"model": seen_from(file, model.source)} | {key: each for key, each in keys.items() if each}


def seen_from(file: Path, target: Path) -> str:
    """Return a relative path, so that a project can move as a whole, unless they share only the root."""
    folder, target = file.parent.resolve(), target.parent.resolve() / target.name
    if folder.parts[:2] != target.parts[:2]:
        return target.as_posix()
    path = Path(os.path.relpath(target, folder)).as_posix()
    return f"./{path}" if path in bundled_models() else path
