"""A Griffe extension that lists all the fields of a public class in one place, with plain types.

A field is described under `Attributes:` in the docstring of its class or of a base, or else by the file key
that it declares, as in `Annotated[float, Quantity("From the command until it acts.", TIME)]`.
"""

import dataclasses
import inspect

import griffe

import vtm_bullet as vtm
from vtm_bullet._formats.checked import declared

Hint = str | griffe.Expr | None
ATTRIBUTES = griffe.DocstringSectionKind.attributes


class Fields(griffe.Extension):
    """Rewrites the public classes once the package is loaded."""

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        public = {name: getattr(vtm, name) for name in vtm.__all__}
        classes = {pkg[name].final_target: live for name, live in public.items() if inspect.isclass(live)}
        # Bases are shared, so every class is read before any is changed.
        fields = {found: _read(found) for found in classes}
        for found, live in classes.items():
            hints, texts = fields[found]
            _list_fields(found, live, hints, texts)
            if dataclasses.is_dataclass(live) and "__init__" not in found.members:
                found.set_member("__init__", _constructor(live, hints))


def _fields_of(owner: griffe.Class) -> list[griffe.Attribute]:
    return [each for each in owner.members.values() if each.is_attribute and "property" not in each.labels]


def _read(found: griffe.Class) -> tuple[dict[str, Hint], dict[str, str]]:
    """Return the types and descriptions of the public fields: the class's own, then those that it inherits."""
    hints, texts = {}, {}
    for owner in (found, *found.mro()):
        for section in owner.docstring.parsed if owner.docstring else ():
            if section.kind is ATTRIBUTES:
                texts = {each.name: each.description for each in section.value} | texts
        for field in _fields_of(owner):
            if not field.name.startswith("_"):
                hints.setdefault(field.name, field.annotation)
    return hints, texts


def _list_fields(found: griffe.Class, live: type, hints: dict[str, Hint], texts: dict[str, str]) -> None:
    """Put one list in place of the docstring's own, and of an entry for each field."""
    listed = [
        griffe.DocstringAttribute(
            name, annotation=_plain(hint), description=texts.get(name) or _key(live, name)
        )
        for name, hint in hints.items()
    ]
    found.docstring = found.docstring or griffe.Docstring("", parent=found)
    sections = found.docstring.parsed
    sections[:] = [each for each in sections if each.kind is not ATTRIBUTES]
    if listed:
        sections.append(griffe.DocstringSectionAttributes(listed))
    for owner in (found, *found.mro()):
        for field in _fields_of(owner):
            del owner.members[field.name]


def _constructor(live: type, hints: dict[str, Hint]) -> griffe.Function:
    """Return what a dataclass takes, with its real defaults in place of how they are declared."""
    fields = {each.name: each for each in dataclasses.fields(live)}
    parameters = [griffe.Parameter("self", kind=griffe.ParameterKind.positional_or_keyword)]
    for name, parameter in inspect.signature(live).parameters.items():
        if name in hints:
            kind = griffe.ParameterKind[parameter.kind.name.lower()]
            hint, default = _plain(hints[name], argument=True), _default(fields[name])
            parameters.append(griffe.Parameter(name, kind=kind, annotation=hint, default=default))
    return griffe.Function("__init__", parameters=griffe.Parameters(*parameters))


def _default(field: dataclasses.Field) -> str | None:
    value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    if value is dataclasses.MISSING:
        return None
    return f"{type(value).__name__}()" if dataclasses.is_dataclass(value) else repr(value)


def _plain(hint: Hint, *, argument: bool = False) -> Hint:
    """Return T for `Annotated[T, ...]`. With `Takes[Stored, Given]`, an argument is `Given`, an attribute `Stored`."""
    if isinstance(hint, griffe.ExprName) and hint.name == "TakesVector":
        return "ArrayLike" if argument else "Vector"
    if isinstance(hint, griffe.ExprSubscript) and hint.canonical_name == "Annotated":
        return _plain(hint.slice.elements[0], argument=argument)
    if isinstance(hint, griffe.ExprSubscript) and hint.canonical_name == "Takes":
        stored, given = hint.slice.elements
        return given if argument else stored
    return hint


def _key(live: type, name: str) -> str:
    """Return the text of a field's key with its unit, if it declares one."""
    if (key := declared(live).get(name)) is None:
        return ""
    unit = key.dimension.si if hasattr(key, "dimension") else ""
    return f"{key.about} In {unit}." if unit else key.about
