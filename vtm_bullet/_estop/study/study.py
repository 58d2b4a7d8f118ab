"""A study: the arm, its drives and brakes, the stops to try, and the limits that they must meet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..._common import values
from ..._common.files import PathLike, write_text
from ..._common.values import by_name
from ..._formats.fields import read_file
from ..._model.switches import Brake
from ..._scenario.bundled import locate
from ..._scenario.model_reference import MODEL_KEYS, for_joint, model_keys, read_model, seen_from
from ..._scenario.scenario import Scenario
from .arm import StudiedArm
from .checks import check_study
from .keys import SCHEMA, StudyKeys, changed, content

# A shorter time [s], unless it is 0, is raised to this: a drive's reference over it would be rounding error.
SHORTEST_REACTION = 1e-6


class Study(StudyKeys):
    """An emergency-stop study. The arguments are the file's keys, with SI numbers and dicts for its parts.

        Study(model, reaction_time=0.02, joints={"joint1": {"brake": {"torque": 900, "delay": 0.03}}})

    Attributes:
        model: The robot.
        source: The file that it was read from, if any.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        reaction = self.reaction_time and max(self.reaction_time, SHORTEST_REACTION)
        values.store(self, reaction_time=reaction, categories=tuple(sorted(self.categories)))
        check_study(self)

    @classmethod
    def load(
        cls,
        source: PathLike,
        *,
        package_path: Sequence[PathLike] = (),
        xacro_args: Mapping[str, object] | None = None,
    ) -> Study:
        """Read a study file, or a bundled study by its name.

        Args:
            source: The file, or the name.
            package_path: Folders in which to look for package:// files.
            xacro_args: A xacro file's arguments by name. They override the study's.
        """
        path = locate(source, "study")
        given, root = read_file(path, SCHEMA)
        model = given["model"] = read_model(root, package_path, xacro_args)
        for key in MODEL_KEYS:
            given.pop(key, None)
        for joint, axis in given["joints"].items():
            given["joints"][joint] = for_joint(axis, model, joint, root.at("joints", joint))
        table = given.get("table")
        for k, pose in enumerate(table.get("poses", ()) if isinstance(table, dict) else ()):
            for joint, position in pose.get("position", {}).items():
                named_at = root.at("table", "poses", k, "position", joint)
                pose["position"][joint] = for_joint(position, model, joint, named_at)
        with root.locating():
            return Study(**given, source=path.absolute())

    def save(self, path: PathLike) -> None:
        """Write a study file that `load` reads back, in SI and with only the values that are not defaults."""
        write_text(path, study_text(self, Path(path)))

    def with_values(self, changes: Mapping[str, object]) -> Study:
        """Return a checked copy with other values.

        Args:
            changes: The values by dotted key, such as {"joints.joint1.brake.torque": 800}.
        """
        study: Study = changed(self, by_name(changes, "changes"))
        return study

    # The tests of compatibility read these two by name. The package goes by `StudiedArm`.
    @property
    def _brakes(self) -> Mapping[str, Brake]:
        return StudiedArm(self).brakes

    @property
    def _standing(self) -> Scenario:
        return StudiedArm(self).at_rest


# Not as a decorator, under which mypy would forget what an inherited `Takes` reads as.
dataclass(frozen=True, eq=False)(Study)


def study_text(study: Study, file: Path) -> str:
    """Return the study as it is saved in `file`, from whose folder its paths lead."""
    given = content(study, defaults=False) | {"version": 1, **model_keys(study.model, file)}
    given = _seen_from(file, given)
    if given.get("table") == {}:
        del given["table"]
    ordered = {key: given[key] for key in SCHEMA.fields if key in given}
    return yaml.safe_dump(ordered, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _seen_from(file: Path, given: Any) -> Any:
    """Return plain data with each path in it as `file` names it."""
    if isinstance(given, dict):
        return {key: _seen_from(file, each) for key, each in given.items()}
    if isinstance(given, list):
        return [_seen_from(file, each) for each in given]
    return seen_from(file, given) if isinstance(given, Path) else given
