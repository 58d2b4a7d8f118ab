"""A bundled model at another size, for plans whose links or ball are not of unit size."""

from __future__ import annotations

import tempfile
from contextvars import Context
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from .._common.files import write_text
from .._model.model import Model
from .._model.urdf.reader import bundled_models
from .._scenario.scenario import Scenario


def scaled_model(name: str, size: float, mass: float) -> Model:
    """Return a bundled model with its lengths times `size` and masses times `mass`. Once scaled it has no file."""
    if size == mass == 1:
        return Model.from_urdf(name)
    with tempfile.TemporaryDirectory(prefix="vtm-bullet-") as folder:
        model = _write_scaled(name, size, mass, Path(folder, f"{name}.urdf"))
    return replace(model, source=None, warnings=())  # An odd size was asked for.


def save_scaled(scenario: Scenario, path: Path, name: str, size: float, mass: float) -> None:
    """Write a scenario of `scaled_model(name, size, mass)`, with that model's URDF beside it."""
    # Saving reads the URDF back, so a draft is made first, outside any set of files that is open.
    with tempfile.TemporaryDirectory(prefix="vtm-bullet-") as folder:
        draft = Path(folder, path.name)
        model = _write_scaled(name, size, mass, draft.with_suffix(".urdf"))
        Context().run(replace(scenario, model=model).save, draft)
        for file in Path(folder).iterdir():
            write_text(path.parent / file.name, file.read_text(encoding="utf-8"))


def _write_scaled(name: str, size: float, mass: float, path: Path) -> Model:
    factors = dict.fromkeys(("origin", "box", "cylinder", "sphere"), size)
    factors |= {"mass": mass, "inertia": mass * size**2}
    robot = ElementTree.parse(bundled_models()[name]).getroot()
    for tag, factor in factors.items():
        for element in robot.iter(tag):
            for key in element.attrib.keys() - {"rpy"}:
                element.set(key, " ".join(repr(factor * float(x)) for x in element.attrib[key].split()))
    path.write_text(ElementTree.tostring(robot, encoding="unicode") + "\n", encoding="utf-8", newline="")
    return Model.from_urdf(path)
