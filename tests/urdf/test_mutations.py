"""Whatever is done to a URDF, it ends in a robot that PyBullet can step, or in our own error."""

import random
import re

import numpy as np
import pybullet as p
import pytest
from urdf.samples import TRAPS

import vtm_bullet as vtm
from vtm_bullet._bullet.loading.readback import read_body
from vtm_bullet._cli.main import main
from vtm_bullet._model.urdf.reader import bundled_models

SAMPLES = [path.read_text() for path in [*sorted(TRAPS.glob("*.urdf")), bundled_models()["rx130l_like"]]]
NUMBERS = ["0", "-1", "1e-320", "1e-30", "1e30", "-1e30", "1e308", "nan", "inf", "-inf", "1,5", "", "1 2"]
WORDS = [
    "",
    " ",
    "{}",
    "%s",
    "é\U0001f916",
    "${x}",
    "$(y)",
    "&#10;",
    "&lt;",
    "&x;",
    "world",
    "fixed",
    "prismatic",
]


def mutated(text, chance):
    """Return `text` with one change to a number, a value, a tag, a line or a character."""
    pattern, options = chance.choice(
        [
            (r"(?<=[\" ])-?\d[\d.e-]*", NUMBERS),
            (r"(?<=[\" ])-?\d[\d.e-]*", NUMBERS[:6]),
            (r'(?<==")[^"]*', WORDS + NUMBERS + re.findall(r'="([^"]*)', text)),
            (r"<\w+ [^>]*/>", ["", *re.findall(r"<\w+ [^>]*/>", text)]),
            (r"(?s)<(link|joint|inertial)\b.*?</\1>", [""]),
            (r" \w+=\"[^\"]*\"", [""]),
            (r"(?s).", ["", "<", ">", '"', "\0", "&"]),
        ]
    )
    spans = [match.span() for match in re.finditer(pattern, text)]
    start, end = chance.choice(spans or [(0, 0)])
    return text[:start] + chance.choice(options) + text[end:]


@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(4))
def test_mutated_files(tmp_path, client, seed):
    chance, path, loaded = random.Random(seed), tmp_path / "robot.urdf", 0
    for _ in range(150):
        text = chance.choice(SAMPLES)
        for _ in range(chance.randint(1, 2)):
            text = mutated(text, chance)
        path.write_text(text, encoding="utf-8")
        status = main(["check", str(path), "--json"])
        try:
            body = vtm.load_urdf(path, fixed_base=chance.random() < 0.5, client=client)
        except vtm.InputError:
            assert status in (0, 2)
            continue
        reading = read_body(body, client)
        assert status == 0 and reading.in_bullet.joint_names == reading.described.joint_names
        assert np.isfinite(reading.in_bullet.mass_matrix(np.zeros(len(reading.in_bullet.joint_names)))).all()
        p.stepSimulation(client)
        p.removeBody(body, physicsClientId=client)
        loaded += 1
    assert 30 < loaded < 120  # Both ends are reached often.
