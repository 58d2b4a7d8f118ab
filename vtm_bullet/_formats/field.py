"""The base of every field, which reads its node of a file and describes itself as JSON Schema."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from .._common.errors import InputError
from .units import quoted
from .yaml_file import Node

Json = dict[str, Any]


@dataclass(frozen=True)
class Field(ABC):
    """One value of a file. `about` is what an editor shows for it, and may be empty."""

    about: str

    @abstractmethod
    def read(self, node: Node) -> Any:
        """Return the node's value, or raise `node.error(...)`."""

    @abstractmethod
    def shape(self) -> Json:
        """Return the JSON Schema of the value, without its description."""

    def schema(self) -> Json:
        """Return the JSON Schema of the value."""
        return {"description": self.about, **self.shape()} if self.about else self.shape()


def mismatch(node: Node, wanted: str) -> InputError:
    """Return the error for a node of the wrong shape. `wanted` is a sentence: "Give a list."."""
    if isinstance(node.value, str):
        hint = " Put a space after each colon." if re.match(r"[^\W\d]\w*:\S", node.value) else ""
        return node.error(f"is {quoted(node.value)}. {wanted}{hint}")
    if node.value is None:
        return node.error(f"has no value. {wanted}")
    return node.error(f"is a {'list' if isinstance(node.value, list) else 'mapping'}. {wanted}")


def text_of(node: Node, wanted: str) -> str:
    """Return a node's text, refusing lists, mappings and blanks."""
    if not isinstance(node.value, str):
        raise mismatch(node, wanted)
    return node.value


def entries_of(node: Node, wanted: str) -> dict[str, Node]:
    """Return a mapping's nodes. A key with nothing under it holds an empty mapping."""
    if not isinstance(node.value, dict | None):
        raise mismatch(node, wanted)
    return node.value or {}
