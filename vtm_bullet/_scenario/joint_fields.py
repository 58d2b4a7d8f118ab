"""Quantities whose unit depends on the joint: degrees suit a revolute joint, and not a prismatic one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._formats.fields import Quantity
from .._formats.units import at_joint, quoted, unit_of
from .._formats.yaml_file import Node
from .._model.model import Model, robot_of


@dataclass(frozen=True)
class JointQuantity(Quantity):
    """A quantity of a joint, declared by its angular dimension. `for_joint` makes a float of it."""

    def read(self, node: Node) -> Any:
        return _Pending(self, node)


@dataclass(frozen=True)
class _Pending:
    field: JointQuantity
    node: Node

    def on(self, joint: str, *, prismatic: bool) -> float:
        right, wrong = (at_joint(self.field.dimension, prismatic=kind) for kind in (prismatic, not prismatic))
        text = self.node.value
        if isinstance(text, str) and wrong.size_of(unit_of(text)) is not None:
            kind = "prismatic" if prismatic else "revolute"
            raise self.node.error(f'is {quoted(text)}, {wrong.name}, but "{joint}" is {kind}. {right.wanted}')
        return self.field.read_as(self.node, right)


def is_prismatic(model: Model, joint: str, named_at: Node) -> bool:
    """Whether a joint slides. An unknown name is refused at `named_at`, the node that holds or bears it."""
    with named_at.locating(lambda _: ()):
        return robot_of(model).joint(joint).kind == "prismatic"


def for_joint(content: Any, model: Model, joint: str, named_at: Node) -> Any:
    """Return `content` with each `JointQuantity` in it, however deep, read for this joint."""
    prismatic = is_prismatic(model, joint, named_at)

    def settled(value: Any) -> Any:
        if isinstance(value, _Pending):
            return value.on(joint, prismatic=prismatic)
        if isinstance(value, dict):
            return {key: settled(each) for key, each in value.items()}
        return type(value)(map(settled, value)) if type(value) in (list, tuple) else value

    return settled(content)
