"""Doubts, and the verdict that follows from them."""

import json
import re

import numpy as np
import pytest
import trimesh
from estop.cases import LEVER, lever, run, write_trajectory

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

CURTAIN = {"detection_time": 0.015, "intrusion": 0.13}


def sound(folder, **settings):
    t = np.arange(201) / 100
    path = write_trajectory(folder / "move.csv", t, {"axis": -np.cos(np.pi * t / 2)})
    fence = {"type": "plane", "point": (1.5, 0, 0), "normal": (-1, 0, 0)}
    program = {"trajectory": path, "every": 0.5, "failed_brakes": "skip", "keep_out": {"fence": fence}}
    return lever(
        folder,
        **{"ramp_time": 0.3, "categories": [0, 1], "program": program, "separation": CURTAIN} | settings,
    )


def test_a_sound_study_has_no_doubt(tmp_path):
    result = run(sound(tmp_path, strict=True))
    assert (result.verdict, result.passed, result.doubts) == ("pass", True, ())


@pytest.mark.parametrize(
    ("key", "value", "kind", "advice"),
    [
        ("ramp_time", None, "ramp", "--published"),
        ("ramp_time", 0, "ramp", "deceleration"),
        ("ramp_time", 0.0003, "implausible", '"0.3 s"'),
        ("settling_time", 200, "implausible", '"200 ms"'),
        ("joints.axis.deceleration", 360, "implausible", '"360 deg/s^2"'),
        ("joints.axis.deceleration", 60, "implausible", '"60 deg/s^2"'),
        ("joints.axis.brake.torque", 7000, "implausible", '"7000 Ncm"'),
        ("joints.axis.drive_torque", 9000, "implausible", '"9000 Ncm"'),
        ("joints.axis.brake.speed_curve", [(0, 1), (120, 0.8)], "implausible", '"120 deg/s"'),
        ("joints.axis.brake.speed_curve", [(0, 1), (9, 0.8)], "implausible", '"9 deg/s"'),
        ("joints.axis.limits", (-170, 170), "implausible", '"-170 deg"'),
        ("program.keep_out.fence.point", (1500, 0, 0), "implausible", '"1500 mm"'),
        ("base.position", (-600, 0, 0), "implausible", '"-600 mm"'),
        ("program.every", 50, "implausible", '"50 ms"'),
        ("limits.time", 500, "implausible", '"500 ms"'),
        ("limits.distance", 800, "implausible", '"800 mm"'),
        ("limits.separation", 1500, "implausible", '"1500 mm"'),
        ("joints.axis.brake.delay", 3e-5, "implausible", '"0.03 s"'),
        ("payload.mass", 0, "mass", "leave the payload out"),
        ("separation.approach_speed", 0, "device", "1.6 m/s"),
        ("separation.intrusion", 0, "device", "separation.device"),
        ("separation.detection_time", 0, "device", "data sheets"),
    ],
)
def test_a_doubtful_figure_is_named_with_what_to_do(tmp_path, key, value, kind, advice):
    result = run(sound(tmp_path).with_values({key: value}))
    (doubt,) = result.doubts
    assert (result.verdict, doubt.kind, doubt.key) == ("inconclusive", kind, key)
    assert advice in doubt.message and doubt.message in result.notes


@pytest.mark.parametrize(
    ("device", "least"),
    [
        ({"device": "light_curtain", "resolution": 0.014}, 0.0),
        ({"device": "light_curtain", "resolution": 0.03}, 0.128),
        ({"device": "light_curtain", "resolution": 0.05}, 0.85),
        ({"device": "beams"}, 0.85),
        ({"device": "scanner"}, 0.85),
    ],
)
def test_the_intrusion_is_checked_against_the_device(tmp_path, device, least):
    for intrusion in {least, max(least - 0.001, 0)}:
        study = lever(tmp_path, categories=[0], separation=CURTAIN | device | {"intrusion": intrusion})
        assert [doubt.kind for doubt in run(study).doubts] == ["device"] * (intrusion < least)


def test_an_intrusion_with_no_device_says_which_it_suits(tmp_path):
    notes = run(lever(tmp_path, categories=[0], separation=CURTAIN)).notes
    assert any("130 mm suits only a light curtain with a resolution of 30 mm" in note for note in notes)


@pytest.mark.parametrize(
    "inertial",
    [
        "",
        '<inertial><mass value="1e-6"/><inertia ixx="1e-9" iyy="1e-9" izz="1e-9"/></inertial>',
        '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1"/></inertial>',
        '<inertial><mass value="1"/><inertia ixx="0.001" iyy="0.001" izz="0.001"/></inertial>',
        '<inertial><origin xyz="0.8 0 0"/><mass value="5"/><inertia ixx="0" iyy="0" izz="0"/></inertial>',
    ],
)
@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
def test_missing_and_placeholder_masses_are_doubted(tmp_path, inertial):
    urdf = re.sub("<inertial>.*</inertial>", inertial, LEVER, flags=re.DOTALL)
    result = run(lever(tmp_path, urdf=urdf, categories=[0]))
    assert (result.verdict, [(each.kind, each.key) for each in result.doubts]) == (
        "inconclusive",
        [("mass", "model")],
    )


@pytest.mark.parametrize(("scale", "advice"), [((1000, 1), "time [ms]"), ((1, np.pi / 180), "radians")])
def test_a_program_that_crawls_is_doubted(tmp_path, scale, advice):
    t = np.arange(21) / 100
    path = write_trajectory(tmp_path / "slow.csv", t * scale[0], {"axis": 1.5 * t * scale[1]})
    result = run(
        sound(tmp_path, program={"trajectory": path, "every": 4.9, "failed_brakes": "skip"}, categories=[0])
    )
    assert result.verdict == "inconclusive" and any(advice in doubt.message for doubt in result.doubts)


def test_the_ends_of_a_search_are_doubted_too(tmp_path):
    vary = {"position.axis": [-1, 1], "joints.axis.brake.torque": [6000, 8000]}
    study = lever(
        tmp_path, categories=[0], table=False, search={"vary": vary, "samples": 16, "highest_speed": False}
    )
    (doubt,) = run(study).doubts
    assert "search.vary" in doubt.message and doubt.key == "joints.axis.brake.torque"


@pytest.mark.parametrize(("speed", "advice"), [(np.radians(2), '"2 rad/s"'), (120, '"120 deg/s"')])
def test_a_speed_in_the_wrong_unit_is_doubted(tmp_path, speed, advice):
    (doubt,) = run(lever(tmp_path, categories=[0], axis={"speed": speed})).doubts
    assert doubt.key == "joints.axis.speed" and advice in doubt.message


def test_what_was_a_plain_note_stays_one(tmp_path):
    result = run(
        lever(tmp_path, categories=[0], payload=None, axis={"rotor_inertia": None, "brake": {"torque": 70}})
    )
    assert result.verdict == "pass" and len(result.notes) >= 4


REASON = "The <b>drives</b> brake at full torque"


@pytest.mark.parametrize(
    ("settings", "flags", "verdict", "status", "headline", "look"),
    [
        ({}, [], "inconclusive", 0, "INCONCLUSIVE: the limits are met, but a doubt is open", "inconclusive"),
        ({"strict": True}, [], "inconclusive", 1, "INCONCLUSIVE", "inconclusive"),
        ({}, ["--strict"], "inconclusive", 1, "INCONCLUSIVE", "inconclusive"),
        ({"accept": {"mass": "weighed"}}, ["--strict"], "inconclusive", 1, "INCONCLUSIVE", "inconclusive"),
        ({"limits": {"time": 0.01}}, [], "fail", 1, "FAIL", "fail"),
        (
            {"accept": {"ramp": REASON}, "sources": {"*": "measured"}},
            ["--strict"],
            "pass",
            0,
            "PASS with",
            "caution",
        ),
        ({"ramp_time": 0.3}, ["--strict"], "pass", 0, "PASS on assumed figures", "caution"),
        ({"ramp_time": 0.3, "sources": {"*": "measured"}}, [], "pass", 0, "PASS", "pass"),
    ],
)
def test_the_verdict_its_status_and_its_headline(
    tmp_path, capfd, settings, flags, verdict, status, headline, look
):
    lever(tmp_path, categories=[1], **settings).save(tmp_path / "study.yaml")
    assert main(["estop", str(tmp_path / "study.yaml"), "--out", str(tmp_path), *flags]) == status
    results, page = (
        json.loads((tmp_path / "results.json").read_text()),
        (tmp_path / "report.html").read_text(),
    )
    assert (results["verdict"], results["passed"]) == (verdict, status == 0)
    assert capfd.readouterr().out.splitlines()[-2].startswith(headline)
    assert f'<div class="verdict {look}">\n<strong>{headline}' in page
    assert [sorted(each) for each in results["doubts"]] == [["key", "kind", "message"]] * (verdict != "pass")
    assert all(each["message"] in results["notes"] for each in results["doubts"])
    if "ramp" in settings.get("accept", ()):
        assert (
            results["accepted"][0]["reason"] == REASON and "&lt;b&gt;drives&lt;/b&gt; brake at full" in page
        )


@pytest.mark.parametrize(
    ("accept", "message"),
    [("{ramps: known}", 'Did you mean "ramp"'), ("{ramp: true}", "Say why"), ("{ramp: }", "ramp")],
)
def test_accept_needs_a_known_kind_and_a_reason(tmp_path, accept, message):
    lever(tmp_path).save(file := tmp_path / "study.yaml")
    file.write_text(f"{file.read_text()}accept: {accept}\n")
    with pytest.raises(vtm.InputError, match=rf"study.yaml:\d+.*{message}"):
        vtm.Study.load(file)


def test_a_column_that_alone_has_no_unit_is_doubted(tmp_path):
    study = vtm.Study.load("arm_stopping_table").with_values(
        {"categories": [0], "table": {"speeds": [1.0], "loads": [1.0]}}
    )
    rows = [f"{k / 100},{k / 10},0,0,0,1.5,0" for k in range(20)]
    for unit, doubted in (("", True), (" [rad]", False), (" [deg]", False)):
        titles = [f"joint{k}{unit if k == 5 else ' [deg]'}" for k in range(1, 7)]
        (tmp_path / "p.csv").write_text("\n".join([",".join(["time", *titles]), *rows]))
        result = run(
            study.with_values({"program": {"trajectory": tmp_path / "p.csv", "failed_brakes": "skip"}})
        )
        assert ["joint5 has no unit" in doubt.message for doubt in result.doubts] == [True] * doubted


BALL = '<origin xyz="0.8 0 0"/><geometry><sphere radius="0.1"/></geometry>'


@pytest.mark.parametrize(
    ("shape", "fault"),
    [
        (BALL.replace("0.8 0 0", "-800 0 0"), "reaches 800 m"),
        (BALL.replace("0.8 0 0", "0 0 0"), "away from its centre of mass"),
        (BALL.replace('sphere radius="0.1"', 'box size="0.01 0.01 0.01"'), "too small for its mass"),
        (BALL.replace('sphere radius="0.1"', 'cylinder radius="0" length="0.4"'), "no thickness"),
        (BALL.replace('sphere radius="0.1"', 'mesh filename="ball.stl" scale="0.001 0.001 0.001"'), "speck"),
    ],
)
@pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")
def test_a_shape_that_cannot_be_the_links_is_doubted(tmp_path, shape, fault):
    trimesh.creation.icosphere(1, 0.1).export(tmp_path / "ball.stl")
    (doubt,) = run(sound(tmp_path, urdf=LEVER.replace(BALL, shape))).doubts
    assert doubt.kind == "shape" and fault in doubt.message


def test_a_load_outside_the_tools_sphere_is_doubted(tmp_path):
    study = sound(tmp_path).with_values({"program.tool_radius": 0.1, "payload.center": (1.3, 0, 0)})
    (doubt,) = run(study).doubts
    assert doubt.kind == "shape" and "400 mm outside" in doubt.message
