"""The bundled examples, by name. In `examples/`, NAME.yaml is a scenario and NAME.KIND.yaml another kind."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._common.cache import PACKAGE
from .._common.errors import InputError, choices
from .._common.files import PathLike, as_path, read_text
from .._formats.kinds import how_to_use
from .._formats.node import Node
from .._formats.yaml_file import read_yaml
from .._model.urdf.elements import MAX_BYTES
from .._model.urdf.reader import bundled_models

FOLDER = PACKAGE / "examples"
_ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml", ".sdf")


@dataclass(frozen=True)
class Example:
    """A bundled file."""

    name: str
    kind: str
    path: Path

    def description(self) -> str:
        """Return the file's line on what it shows."""
        return str(read_yaml(self.path).at("description").value or "")

    def companions(self) -> list[Path]:
        """Return the bundled files that it names, such as a table."""
        named = {FOLDER / text for text in _texts(read_yaml(self.path))}
        return [path for path in sorted(FOLDER.rglob("*")) if path in named and path.is_file()]


def examples() -> dict[str, Example]:
    """Return every example by its name."""
    found = {}
    for path in sorted(FOLDER.glob("*.yaml")):
        name, _, kind = path.stem.partition(".")
        found[name] = Example(name, kind or "scenario", path)
    return found


def is_robot(source: PathLike) -> bool:
    """Whether `source` is a bundled model's name, or is named as a robot's file, or holds XML."""
    if Path(source).suffix.lower() in _ROBOT_SUFFIXES:
        return True
    if not os.path.isfile(source):
        return str(source) in bundled_models()
    with suppress(InputError):  # The YAML reader will say why.
        return bool(re.match(r"\s*<[^<]", read_text(source, limit=MAX_BYTES)))
    return False


def locate(source: PathLike, kind: str) -> Path:
    """Return the file `source`, or else the bundled example of that name and kind."""
    path = as_path(source, "source")
    if is_robot(source):
        raise InputError(f"{source} is a robot, not a {kind}. {how_to_use(source, 'robot')}")
    if os.path.isfile(path) or path.name != str(source):
        return path
    bundled = examples()
    if example := bundled.get(str(source)):
        if example.kind != kind:
            raise InputError(
                f"{source} is a {example.kind}, not a {kind}. {how_to_use(source, example.kind)}"
            )
        return example.path
    names = [name for name, example in bundled.items() if example.kind == kind]
    raise InputError(f"{path} is neither a file nor a bundled {kind}. {choices(source, names)}")


def _texts(node: Node) -> Iterator[str]:
    if isinstance(node.value, str):
        yield node.value
    elif node.value:
        for child in node.value.values() if isinstance(node.value, dict) else node.value:
            yield from _texts(child)
