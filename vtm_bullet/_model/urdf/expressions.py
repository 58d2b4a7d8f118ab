"""Xacro's `${...}` expressions, confined to arithmetic on plain data.

Xacro hands them to Python's `eval`, and its guard looks only at the outermost names, so a nested function
can reach any module. Every way out of `eval` goes through an attribute or through `vars` and `type`.
Here those two are refused, and an attribute is either a key or one of a few methods of plain data.
"""

from __future__ import annotations

import ast
from typing import Any

# Not str.format, whose fields read attributes too.
_METHODS = {
    str: {
        *("capitalize", "count", "endswith", "find", "index", "isdigit", "join", "lower", "lstrip"),
        *("partition", "replace", "rsplit", "rstrip", "split", "startswith", "strip", "upper", "zfill"),
    },
    list: {"append", "copy", "count", "extend", "index", "insert", "pop", "remove", "reverse", "sort"},
    tuple: {"count", "index"},
    dict: {"copy", "get", "items", "keys", "pop", "setdefault", "update", "values"},
}
REFUSED_FUNCTIONS = ("type", "vars")
_GUARD = "__attribute__"


class NotAllowed(Exception):
    """An expression does more than calculate."""

    def __str__(self) -> str:
        return f"{self.args[0]} is not allowed, since a file may not run code"


def evaluate(expression: str, symbols: dict[str, Any], local: Any = None) -> Any:
    """Return the value of `expression`, which sees `symbols` and `local` but none of Python's built-ins."""
    tree = _Confine().visit(ast.parse(expression.strip(), "expression", "eval"))
    symbols.update(__builtins__={_GUARD: _attribute})
    return eval(compile(ast.fix_missing_locations(tree), "expression", "eval"), symbols, local)


def _attribute(owner: Any, name: str) -> Any:
    if any(isinstance(owner, kind) and name in names for kind, names in _METHODS.items()):
        return getattr(owner, name)
    if (
        not isinstance(owner, dict)
        or name.startswith("__")
        or (name in REFUSED_FUNCTIONS and name not in owner)
    ):
        raise NotAllowed(f'".{name}"')
    return owner[name]  # Xacro's namespaces and YAML mappings are dictionaries.


class _Confine(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id.startswith("__"):
            raise NotAllowed(f'"{node.id}"')
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        raise NotAllowed('"lambda"')

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Call(ast.Name(_GUARD, ast.Load()), [self.visit(node.value), ast.Constant(node.attr)], [])
