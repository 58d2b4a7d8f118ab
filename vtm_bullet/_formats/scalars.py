"""Fields that hold one value: text, a path, a choice, a truth value or a number."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from .._common import values
from .._common.errors import choices
from .field import Field, Json, mismatch, text_of
from .units import NUMBER, Dimension, quantity, quoted
from .yaml_file import Node, same_key

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Text(Field):
    """A name or a sentence, exactly as written."""

    def read(self, node: Node) -> str:
        return text_of(node, "Give a name or a line of text.")

    def shape(self) -> Json:
        return {"type": ["string", "number"]}


@dataclass(frozen=True)
class FilePath(Field):
    """A path, relative to the file that names it, or with ~ to the home folder."""

    def read(self, node: Node) -> Path:
        return node.file.parent / os.path.expanduser(text_of(node, "Give a file's path.").replace("\\", "/"))

    def shape(self) -> Json:
        return {"type": "string"}


@dataclass(frozen=True)
class Choice(Field):
    """One of `options`, in any letter case."""

    options: Sequence[str]

    def read(self, node: Node) -> str:
        text = text_of(node, f"Choose from {', '.join(self.options)}.")
        for option in self.options:
            if same_key(text, option):
                return option
        raise node.error(f"is {quoted(text)}. {choices(text, self.options)}")

    def shape(self) -> Json:
        return {"enum": list(self.options)}


@dataclass(frozen=True)
class Flag(Field):
    """True or false; also yes or no, on or off."""

    def read(self, node: Node) -> bool:
        if not isinstance(node.value, str) or node.value.casefold() not in _TRUTH:
            raise mismatch(node, "Give true or false.")
        return _TRUTH[node.value.casefold()]

    def shape(self) -> Json:
        return {"type": "boolean"}


@dataclass(frozen=True)
class Integer(Field):
    """A whole number within bounds."""

    _: KW_ONLY
    least: int = 0
    most: int = 2**53

    def read(self, node: Node) -> int:
        wanted = f"Give a whole number from {self.least}" + (
            f" to {self.most}." if self.most < 2**53 else "."
        )
        text = text_of(node, wanted).strip()
        plain = re.fullmatch(NUMBER, text) and not re.match("[-+]?0[0-9]", text)
        if not plain or not float(text).is_integer() or not self.least <= float(text) <= self.most:
            raise mismatch(node, wanted)
        return int(float(text))

    def shape(self) -> Json:
        return {"type": "integer", "minimum": self.least, "maximum": self.most}


@dataclass(frozen=True)
class Version(Field):
    """The format's version. `read_file` checks it before all else, and leaves it out of the content."""

    about: str = "The version of this file format."
    newest: int = 1

    def read(self, node: Node) -> int:
        version = Integer("", least=1).read(node)
        if version > self.newest:
            raise node.error(
                f"is {version}, but this vtm-bullet reads up to {self.newest}. Upgrade vtm-bullet."
            )
        return version

    def shape(self) -> Json:
        return {"enum": list(range(1, self.newest + 1))}


@dataclass(frozen=True)
class Quantity(Field):
    """A finite number, bare in SI or with a unit of `dimension`. The bounds are SI."""

    dimension: Dimension
    _: KW_ONLY
    least: float = -math.inf
    most: float = math.inf
    positive: bool = False

    def read(self, node: Node) -> Any:
        return self.read_as(node, self.dimension)

    def read_as(self, node: Node, dimension: Dimension) -> float:
        """Return the value in SI."""
        text = text_of(node, dimension.wanted)
        with node.locating():
            value = quantity(text, dimension)
            return values.number(value, least=self.least, most=self.most, positive=self.positive)

    def shape(self) -> Json:
        bounds = {"minimum": self.least, "maximum": self.most, "exclusiveMinimum": self.positive and 0.0}
        return {
            "type": ["number", "string"],
            "pattern": r"^[-+]?\.?[0-9]",
            **{key: at for key, at in bounds.items() if at is not False and math.isfinite(at)},
            "examples": [self.dimension.example],
        }
