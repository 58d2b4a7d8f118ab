"""A bundled model at another size, for plans whose links or ball are not of unit size."""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from .._common.files import write_text
from .._model.model import Model
from .._model.urdf.reader import bundled_models


def scaled_urdf(name: str, size: float, mass: float) -> str:
    """Return the bundled URDF `name` with its lengths times `size` and its masses times `mass`."""
    factors = dict.fromkeys(("origin", "box", "cylinder", "sphere"), size)
    factors |= {"mass": mass, "inertia": mass * size**2}
    robot = ElementTree.parse(bundled_models()[name]).getroot()
    for tag, factor in factors.items():
        for element in robot.iter(tag):
            for key in element.attrib.keys() - {"rpy"}:
                element.set(key, " ".join(repr(factor * float(x)) for x in element.attrib[key].split()))
    return ElementTree.tostring(robot, encoding="unicode") + "\n"


def scaled_model(name: str, size: float, mass: float) -> Model:
    """Return the model of `scaled_urdf`. At any other size than the bundled one it has no file."""
    if size == mass == 1:
        return Model.from_urdf(name)
    with tempfile.TemporaryDirectory(prefix="vtm-bullet-") as folder:
        write_text(path := Path(folder, f"{name}.urdf"), scaled_urdf(name, size, mass))
        return replace(Model.from_urdf(path), source=None, warnings=())  # An odd size was asked for.
