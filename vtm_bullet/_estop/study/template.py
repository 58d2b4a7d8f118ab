"""The commented study that `estop --init` writes for a robot."""

from __future__ import annotations

import json
import math
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..._model.model import model_of
from ..._model.robot import Robot
from ..._scenario.model_reference import model_keys
from .grippers import fingers, outermost_link


def template(robot: Robot, file: Path, *, for_published: bool = False) -> str:
    """Return a study to be saved as `file`. It is refused until every blank is filled: nothing is guessed."""
    jinja = Environment(
        loader=PackageLoader(__package__, ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.filters["quoted"] = _quoted
    return jinja.get_template("template.yaml.jinja").render(
        then=next_command(" ".join(file.name.split()), for_published=for_published),
        for_published=for_published,
        model=model_keys(model_of(robot), file),
        tool=outermost_link(robot),
        joints=[joint for joint in robot.movable if not joint.mimic],
        fingers=fingers(robot),
        from_urdf=_from_urdf,
    )


def next_command(file: str, *, for_published: bool) -> str:
    """Return what to run once the study is filled in."""
    fit = f"fit {file} --published TABLE.csv --out fitted"
    return f"vtm-bullet {fit if for_published else f'estop {file} --out report'}"


def _from_urdf(key: str, value: float, unit: str, about: str) -> str:
    """Return the line for a figure that the URDF may give, with a blank if it does not."""
    known = 0 < value < math.inf
    text = f"{math.degrees(value) if unit == 'deg/s' else value:g} {unit}" if known else '"?"'
    return f"{key}: {text}".ljust(25) + f" # {about}" + "; from the URDF" * known


def _quoted(value: object) -> str:
    """Return a name as YAML reads it back; JSON's quoting is also YAML's."""
    plain = isinstance(value, str) and value.isidentifier() and value.casefold() != "null"
    return str(value) if plain else json.dumps(value, ensure_ascii=False)
