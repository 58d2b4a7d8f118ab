"""Keeps the author's folders out of what goes to a customer."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..._model.model import robot_of
from ..cell.bodies import all_forms
from ..motion.trajectory import origin_of
from ..study.keys import StudyKeys, zones_of

# The folders of a file that only a message names, such as a mesh that is not there.
_FOLDERS = re.compile(r"(?<![\w/:.])(?:file://|[A-Za-z]:|~)?(?:[/\\][^/\\\s\"']+)+[/\\](?=[^/\\\s]+\.\w)")


def path_remover(study: StudyKeys) -> Callable[[str], str]:
    """Return a function that leaves only the last name of each path in a message about this study."""
    robot = robot_of(study.model)
    files = [study.source, robot.source, *robot.package_path, *(file for file, _ in robot.digests)]
    files += [shape.mesh for link in robot.links for shape in (*link.collisions, *link.visuals)]
    files += [each.file for each in (*zones_of(study).values(), *all_forms(study))]
    files += origin_of(study.program.trajectory).files if study.program else ()
    # A folder's name may hold spaces, so the known ones go first, from the longest.
    known = {str(folder) for file in files if file for folder in file.absolute().parents[:-1]}
    inside = "|".join(map(re.escape, sorted(known, key=len, reverse=True))) or "$^"
    return lambda text: _FOLDERS.sub("", re.sub(rf"(?<![\w/])(?:file://)?(?:{inside})[/\\]", "", text))
