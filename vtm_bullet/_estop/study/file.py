"""Reading and writing study files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import yaml

from ..._common.files import PathLike, write_text
from ..._formats.fields import read_file
from ..._scenario.bundled import locate
from ..._scenario.joint_fields import for_joint
from ..._scenario.model_reference import model_keys, read_model, seen_from
from .inputs import content
from .keys import SCHEMA
from .study import Study


def read_study(source: PathLike, *, package_path: Sequence[PathLike] = ()) -> Study:
    """Read a study file, or a bundled study by its name."""
    path = locate(source, "study")
    given, root = read_file(path, SCHEMA)
    model = given["model"] = read_model(root, package_path)
    given.pop("package_path", None)
    for joint, axis in given["joints"].items():
        given["joints"][joint] = for_joint(axis, model, joint, root.at("joints", joint))
    table = given.get("table")
    for k, pose in enumerate(table.get("poses", ()) if isinstance(table, dict) else ()):
        for joint, position in pose.get("position", {}).items():
            named_at = root.at("table", "poses", k, "position", joint)
            pose["position"][joint] = for_joint(position, model, joint, named_at)
    with root.locating():
        return Study(**given, source=path.absolute())


def write_study(study: Study, path: PathLike) -> None:
    """Write the values that differ from their defaults, in SI, with paths relative to the new file."""
    file = Path(path)
    given = content(study, defaults=False) | {"version": 1, **model_keys(study.model, file)}
    if study.program:
        given["program"]["trajectory"] = seen_from(file, study.program.trajectory.source)
    if given.get("table") == {}:
        del given["table"]
    ordered = {key: given[key] for key in SCHEMA.fields if key in given}
    write_text(file, yaml.safe_dump(ordered, sort_keys=False, default_flow_style=None, allow_unicode=True))
