"""XML elements that know their line, the numbers in them, and the errors and warnings that point at them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from ..._common.errors import InputError, PlacedError, listed
from ..._common.files import MEGABYTE
from ..._common.values import MAX_MAGNITUDE, Vector
from ..parts import IDENTITY, ORIGIN, Matrix, as_matrix

MAX_BYTES = 16 * MEGABYTE
MAX_DEPTH = 64
MAX_TEXT = 1000
MAX_ELEMENTS = 200_000

# Python's float() also takes "1_000", "nan" and the digits of other scripts.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.ASCII | re.IGNORECASE)
_COMMENT_OR_CDATA = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.DOTALL)
TEXT = "#text"
XACRO_ADVICE = "That is xacro. Give the file a name that ends in .xacro to have it expanded."


class ElementError(PlacedError, InputError):
    """Something is wrong with an element."""


@dataclass(eq=False)
class Element:
    """An XML element. `place` is "file:line", the start of every message about it."""

    tag: str
    attributes: dict[str, str]
    place: str
    children: list[Element] = field(default_factory=list)

    def error(self, problem: str) -> ElementError:
        """Return an error that points at this element."""
        return ElementError(self.place, problem)

    def walk(self) -> Iterator[Element]:
        """Yield this element and all inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def all(self, tag: str) -> list[Element]:
        """Return the children with this tag."""
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> Element | None:
        """Return the child with this tag, if there is one. A second must say the same."""
        found = self.all(tag)
        for other in found[1:]:
            if other.content() != found[0].content():
                raise other.error(f"<{self.tag}> has a second <{tag}> that differs from the first. Keep one.")
        return found[0] if found else None

    def required(self, tag: str) -> Element:
        """Return the child with this tag."""
        child = self.optional(tag)
        if child is None:
            raise self.error(f"<{self.tag}> has no <{tag}>. Add one.")
        return child

    def text(self, name: str) -> str:
        """Return an attribute that must be there."""
        value = self.attributes.get(name, "")
        if not value.strip():
            raise self.error(f'<{self.tag}> has no {name}. Add {name}="...".')
        if len(value) > MAX_TEXT:
            raise self.bad(name, f"The limit is {MAX_TEXT} characters.")
        if "${" in value or ("$(" in value and name != "filename"):
            raise self.bad(name, XACRO_ADVICE)
        return value

    def numbers(self, name: str, count: int, *, unbounded: bool = False) -> tuple[float, ...]:
        """Return `count` numbers from an attribute; only `unbounded` ones may be infinite."""
        # A comma before a space can only be a separator; any other may be a decimal comma.
        words = re.sub(r",\s", " ", self.text(name)).split()
        if any("," in word for word in words):
            raise self.bad(name, "Write decimals with a point, and put spaces between numbers.")
        if not all(_NUMBER.fullmatch(word) or (unbounded and _INFINITY.fullmatch(word)) for word in words):
            raise self.bad(name, "Give plain numbers, in metres, kilograms and radians.")
        if len(words) != count:
            raise self.bad(name, f"Give {count} numbers." if count > 1 else "Give one number.")
        result = tuple(map(float, words))
        if not unbounded and max(map(abs, result)) > MAX_MAGNITUDE:
            raise self.bad(name, f"Give numbers below {MAX_MAGNITUDE:g}.")
        return tuple(x if abs(x) <= MAX_MAGNITUDE else math.copysign(math.inf, x) for x in result)

    def number(self, name: str, default: float | None = None, *, unbounded: bool = False) -> float:
        """Return one number, which must be there unless it has a default."""
        if default is not None and name not in self.attributes:
            return default
        return self.numbers(name, 1, unbounded=unbounded)[0]

    def vector(self, name: str, default: Vector | None = None) -> Vector:
        """Return three numbers, which must be there unless they have a default."""
        if default is not None and name not in self.attributes:
            return default
        x, y, z = self.numbers(name, 3)
        return x, y, z

    def origin(self) -> tuple[Vector, Matrix]:
        """Return the position and rotation that the child <origin> gives."""
        origin = self.optional("origin")
        if origin is None:
            return ORIGIN, IDENTITY
        if "quat_xyzw" not in origin.attributes:
            return origin.vector("xyz", ORIGIN), rotation_from_rpy(*origin.vector("rpy", ORIGIN))
        from scipy.spatial.transform import Rotation  # Slow to import, and few files need it.

        quaternion = origin.numbers("quat_xyzw", 4)
        if "rpy" in origin.attributes or abs(math.hypot(*quaternion) - 1) > 0.02:
            raise origin.bad("quat_xyzw", "Give either a unit quaternion or rpy.")
        return origin.vector("xyz", ORIGIN), as_matrix(Rotation.from_quat(quaternion).as_matrix())

    def bad(self, name: str, advice: str) -> ElementError:
        """Return an error that quotes an attribute."""
        value = self.attributes[name]
        shown = value if len(value) <= 80 else f"{value[:77]}..."
        return self.error(f'<{self.tag}> has {name}="{shown}". {advice}')

    def content(self) -> tuple[object, ...]:
        return self.tag, self.attributes, [child.content() for child in self.children]


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> Matrix:
    """Return Rz(yaw) Ry(pitch) Rx(roll), by rows."""
    cr, cp, cy = math.cos(roll), math.cos(pitch), math.cos(yaw)
    sr, sp, sy = math.sin(roll), math.sin(pitch), math.sin(yaw)
    return (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )


def require_within_limits(place: str, depth: int, count: int) -> None:
    """Refuse the element at `place` if it lies too deep, or is one too many."""
    if depth > MAX_DEPTH:
        raise InputError(f"{place}: elements are nested more than {MAX_DEPTH} deep, which is the limit.")
    if count > MAX_ELEMENTS:
        raise InputError(f"{place}: the file has more than {MAX_ELEMENTS:,} elements, which is the limit.")


def parse(text: str, label: str, *, keep_text: bool = False) -> Element:
    """Return the root element of `text`, which messages call `label`. Kept text has the tag `TEXT`."""
    document = Element("", {}, label)
    open_elements = [document]
    count = 0
    # ROS and PyBullet tolerate "--" in a comment, and comments or blank lines before the declaration.
    text = _COMMENT_OR_CDATA.sub(_blanked, text)
    body = text.lstrip()
    skipped = text[: len(text) - len(body)].count("\n")
    if not body:
        raise InputError(f"{label}:1: the file is empty. A URDF starts with <robot name=...>.")
    parser = expat.ParserCreate("utf-8")

    def here() -> str:
        return f"{label}:{parser.CurrentLineNumber + skipped}"

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        require_within_limits(here(), len(open_elements), count)
        element = Element(tag, attributes, here())
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def doctype(_name: str, system: str | None, _public: str | None, has_declarations: int) -> None:
        if system or has_declarations:
            raise InputError(
                f"{here()}: XML entities and other <!DOCTYPE> declarations are not read. "
                "Write their text in place."
            )

    def characters(data: str) -> None:
        siblings = open_elements[-1].children
        if not siblings or siblings[-1].tag != TEXT:
            siblings.append(Element(TEXT, {TEXT: ""}, here()))
        siblings[-1].attributes[TEXT] += data

    parser.buffer_text = True
    parser.CharacterDataHandler = characters if keep_text else None
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(body.encode(), True)
    except expat.ExpatError as error:
        raise InputError(f"{label}:{error.lineno + skipped}: {_broken(error, open_elements[-1])}") from None
    return document.children[0]


def _blanked(match: re.Match[str]) -> str:
    """Return a comment as spaces. One that holds another's start is left for the parser to refuse."""
    text = match[0]
    sound = text.startswith("<!--") and text.endswith("-->") and "<!--" not in text[4:]
    return "\n".join(" " * len(line) for line in text.split("\n")) if sound else text


def _broken(error: expat.ExpatError, inside: Element) -> str:
    """Say what is wrong with XML that does not parse."""
    cause = expat.ErrorString(error.code)
    opened = f"<{inside.tag}> of line {inside.place.rpartition(':')[2]}"
    if inside.tag and cause in (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN):
        return f"the file ends inside the {opened}: it is truncated. Save or copy it again."
    if cause == expat.errors.XML_ERROR_TAG_MISMATCH:
        return f"this closing tag does not match the {opened}. Close that element first."
    return f"this is not valid XML at column {error.offset + 1}: {cause}. Mend the line, or give a URDF file."


class Findings:
    """Warnings by kind, so that a fault in forty links is one. A message holds `{}` where those are listed."""

    def __init__(self) -> None:
        self._places: dict[str, str] = {}
        self._subjects: dict[str, dict[str, None]] = {}
        self._defects: set[str] = set()

    def add(self, element: Element, message: str, subject: str, *, defect: bool = False) -> None:
        """Note that `message` holds for `subject`, which the file describes at `element`. A defect forbids a run."""
        self._places.setdefault(message, element.place)
        self._subjects.setdefault(message, {})[subject] = None
        if defect:
            self._defects.add(message)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every finding, each at the line where it first occurs."""
        return tuple(map(self._sentence, self._places))

    @property
    def defects(self) -> tuple[str, ...]:
        """The findings that forbid a run."""
        return tuple(self._sentence(message) for message in self._places if message in self._defects)

    def _sentence(self, message: str) -> str:
        return f"{self._places[message]}: {message.format(listed(list(self._subjects[message])))}"
