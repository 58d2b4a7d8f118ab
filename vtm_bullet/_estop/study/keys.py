"""A study's own keys, and its values as plain data and by dotted key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from ..._common.errors import FieldError, choices
from ..._common.values import Takes, TakesVector, by_name, default, instance
from ..._formats.checked import Checked, built, changed_keys, declared, section
from ..._formats.fields import (
    Choice,
    Either,
    Flag,
    Integer,
    Json,
    Levels,
    Named,
    Quantity,
    Record,
    Text,
    Version,
    vector,
)
from ..._formats.units import ACCELERATION, LENGTH, TIME
from ..._formats.yaml_file import read_yaml
from ..._model.model import Model
from ..._model.mounting import Base, Payload
from ..._model.parts import ORIGIN
from ..._model.robot import GRAVITY
from ..._scenario.model_reference import MODEL, MODEL_KEYS
from ..doubts.doubt import KINDS
from ..motion.trajectory import Trajectory, origin_of
from .forms import ShapedPayload, Zone, payload_keys, studied_payload
from .program import Program
from .published import Published
from .safeguards import Heading, Safeguard
from .sections import Axis, Limits, Search, Separation, Table, settling

CATEGORIES = (0, 1, 2)
MARKS = ("measured", "data sheet", "assumed")


def _category(given: object, *path: str | int) -> int:
    if isinstance(given, bool) or given not in CATEGORIES:
        raise FieldError(path, f"is {given!r}. Give 0, 1 or 2.")
    return CATEGORIES.index(given)


def _table(given: object, *path: str | int) -> Table | Literal[False]:
    return False if given is False else built(Table, {} if given is True else given, *path)


def _reasons(given: object, *path: str | int) -> dict[str, str]:
    reasons = by_name(given, *path)
    for kind, reason in reasons.items():
        if kind not in KINDS:
            raise FieldError((*path, kind), f"is not a kind of doubt. {choices(kind, KINDS)}")
        if not isinstance(reason, str) or reason.strip().casefold() in _NO_REASONS:
            raise FieldError(
                (*path, kind), f"is {reason!r}. Say why the doubt does not hold; the report prints it."
            )
    return reasons


_NO_REASONS = ("", "?", "true", "false", "yes", "no", "on", "off")
_FIXED = dict.fromkeys(("floating", "velocity", "angular_velocity"))


@dataclass(frozen=True, eq=False)
class StudyKeys(Checked):
    """The values of a study, which is all that the package needs of it. Users hold them as a `Study`."""

    model: Annotated[Model, replace(MODEL, check=instance(Model, "Model.from_urdf(...)"))]
    _: KW_ONLY
    reaction_time: Annotated[float, Quantity("From the stop signal until the drives react.", TIME, least=0)]
    ramp_time: Annotated[
        float | None,
        Quantity("A driven stop takes at least this long, whatever the speed.", TIME, least=0),
    ] = None
    settling_time: Annotated[
        float | Mapping[int, float] | None,
        settling("Is added to each stop's times, and adds no travel: one figure, or by category."),
    ] = None
    joints: Annotated[
        Takes[Mapping[str, Axis], Mapping[str, Axis | Json]],
        Named("Drives and brakes, by joint name.", section("A joint's drive and brake.", Axis)),
    ] = default()
    description: Annotated[str, Text("One line on what is studied.")] = ""
    gravity: Annotated[TakesVector, vector("In world axes; 9.81 down z by default.", ACCELERATION)] = default(
        GRAVITY
    )
    base: Annotated[Takes[Base, Base | Json], section("How the robot is mounted.", Base, others=_FIXED)] = (
        default(factory=Base)
    )
    payload: Annotated[
        Takes[Payload | None, Payload | Json | None],
        section("The 100% load, with the tool.", ShapedPayload, check=studied_payload),
    ] = default(None)
    tool: Annotated[
        str | None,
        Text("The link whose travel is reported. By default the payload's, or else the outermost."),
    ] = None
    tool_point: Annotated[TakesVector, vector("The point on that link.", LENGTH)] = default(ORIGIN)
    categories: Annotated[
        Sequence[int],
        Levels("The stop categories. By default all three.", Integer("", most=2, check=_category)),
    ] = CATEGORIES
    ideal_locks: Annotated[bool, Flag("Allows brakes without a torque. Their distances are not safe.")] = (
        False
    )
    table: Annotated[
        Takes[Table | Literal[False], Table | Json | bool],
        Either(
            "The table of one-axis stops, or false for none.",
            single=Flag(""),
            mapping=section("", Table),
            check=_table,
        ),
    ] = default(True)
    program: Annotated[
        Takes[Program | None, Program | Json | None], section("Stops all along a joint trajectory.", Program)
    ] = default(None)
    search: Annotated[
        Takes[Search | None, Search | Json | None],
        section(
            "Seeks the worst stop, and its odds, over ranges of pose, speed and any other input.", Search
        ),
    ] = default(None)
    separation: Annotated[
        Takes[Separation | None, Separation | Json | None],
        section("Asks for the separation distance.", Separation),
    ] = default(None)
    safeguards: Annotated[
        Takes[Mapping[str, Safeguard], Mapping[str, Safeguard | Json]],
        Named("Light curtains, beams and scanners, by name.", section("", Safeguard)),
    ] = default(factory=dict)
    limits: Annotated[Takes[Limits, Limits | Json], section("What every stop must meet.", Limits)] = default(
        factory=Limits
    )
    sources: Annotated[
        Mapping[str, str],
        Named(
            "Where inputs come from, by key, such as joints.*.brake. The rest count as assumed.",
            Choice("", MARKS),
        ),
    ] = field(default_factory=dict)
    published: Annotated[
        Takes[Published | None, Published | Json | None],
        section("What a fit to the maker's table rests on.", Published),
    ] = default(None)
    report: Annotated[
        Takes[Heading | None, Heading | Json | None], section("What the report is headed with.", Heading)
    ] = default(None)
    strict: Annotated[bool, Flag("Whether an inconclusive study counts as not passed.")] = False
    accept: Annotated[
        Mapping[str, str],
        Record(
            "Closes the doubts of a kind, for the reason given.",
            {kind: Text(about) for kind, about in KINDS.items()},
            check=_reasons,
        ),
    ] = field(default_factory=dict)
    duration: Annotated[
        float, Quantity("A stop that has not ended by then never ends.", TIME, positive=True)
    ] = 3.0
    step: Annotated[float, Quantity("The integrator's step.", TIME, positive=True)] = 1e-3
    source: Path | None = None


SCHEMA = section(
    "An emergency-stop study.",
    StudyKeys,
    others={"version": Version(), **MODEL_KEYS},
    order="version description model package_path xacro_args gravity base payload tool tool_point "
    "reaction_time ramp_time settling_time categories",
)


def searched_categories(study: StudyKeys) -> tuple[int, ...]:
    """Return the stop categories that a study's search tries."""
    return tuple((study.search and study.search.categories) or study.categories)


def searched_faults(study: StudyKeys) -> str:
    """Return what a study's search does about failed brakes: "judge", "report" or "skip"."""
    own = study.search and study.search.failed_brakes
    return own or (study.program.failed_brakes if study.program else "skip")


def zones_of(study: StudyKeys) -> Mapping[str, Zone]:
    """Return a study's keep-out zones."""
    return study.program.keep_out if study.program else {}


def content(value: object, *, defaults: bool) -> Any:
    """Return nested dataclasses as plain dicts and lists, with or without their default values."""
    if isinstance(value, Trajectory):
        named = content(origin_of(value).named, defaults=False)
        return named if len(named) > 1 else value.source
    if is_dataclass(value):
        kind: type = type(value)
        keys = [*(declared(kind) if defaults else changed_keys(value))]
        if isinstance(value, Program) and value.moves:
            keys.remove("trajectory")  # It is made from the moves.
        value = {key: each for key in keys if key != "model" and (each := getattr(value, key)) is not None}
    if isinstance(value, Mapping):
        return {key: content(each, defaults=defaults) for key, each in value.items()}
    return [content(each, defaults=defaults) for each in value] if isinstance(value, list | tuple) else value


def changed(holder: Any, changes: Mapping[str, Any]) -> Any:
    """Return nested dataclasses and dicts with the values at these dotted keys replaced, all checked anew."""
    is_section = is_dataclass(holder)
    current = {f.name: getattr(holder, f.name) for f in fields(holder)} if is_section else dict(holder or {})
    new: dict[str, Any] = {}
    below: dict[str, dict[str, Any]] = {}
    for key, value in changes.items():
        # A joint's name may itself hold a dot.
        known = (name for name in current if key == name or key.startswith(f"{name}."))
        head = max(known, key=len, default=key.partition(".")[0])
        if is_section and head not in current:
            raise FieldError((head,), f"is not a known key. {choices(head, current)}")
        if key == head:
            new[head] = value
        else:
            below.setdefault(head, {})[key.removeprefix(f"{head}.")] = value
    for head, inner in below.items():
        part = new.get(head, current.get(head))
        part = origin_of(part).named if isinstance(part, Trajectory) else part
        part = payload_keys(part) if type(part) is Payload and "shape" in inner else part
        if not (part is None or isinstance(part, Mapping) or is_dataclass(part)):
            raise FieldError((head,), "has no keys under it. Give its whole value.")
        try:
            new[head] = changed(part, inner)
        except FieldError as error:
            raise error.under(head) from None
    return replace(holder, **new) if is_section else current | new


@contextmanager
def locating(study: StudyKeys) -> Iterator[None]:
    """Give a `FieldError` that is found only during the run its line in the study's file."""
    try:
        yield
    except FieldError as error:
        if study.source is None or not study.source.is_file():
            raise
        raise read_yaml(study.source).at(*error.path).error(error.problem) from None
