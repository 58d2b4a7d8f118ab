import json
import re
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
from files.samples import EVERY_KEY, HEAD, URDF, command, contents, write

import vtm_bullet as vtm
from vtm_bullet._model.switches import SWITCHES
from vtm_bullet._model.urdf.reader import bundled_models
from vtm_bullet._scenario.keys import COMMAND, JOINT, JOINT_SETTINGS, SCHEMA

LOCK = HEAD + "switches: {lock: {type: brake, joint: swing}}\n"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 9}]\n" for k in range(9))

# The text, the line and column, and what the message must say.
FAULTS = [
    (HEAD + "joints:\n  swng: {position: 1}", "4:3", 'joints.swng names "swng".*Did you mean "swing"'),
    (HEAD + "joints:\n  swing: {postion: 1}", "4:11", 'not a known key. Did you mean "position"'),
    (HEAD + "joints:\n  swing: {position: 30}", "4:21", "joints.swing.position is 30 rad, outside"),
    (HEAD + "joints:\n  slide: {position: 30 deg}", "4:21", 'an angle, but "slide" is prismatic'),
    (HEAD + "joints:\n  swing: {velocity: 3 m/s}", "4:21", 'a speed, but "swing" is revolute'),
    (HEAD + "joints:\n  swing: {position: .nan}", "4:21", "not a finite number"),
    (HEAD + "joints:\n  swing: {position: 0,5}", "4:21", "one number or two values"),
    (HEAD + "joints:\n  swing: {position:0.5}", "4:11", "space after the colon"),
    (HEAD + "joints:\n  swing: {Rotor Inertia: -1}", "4:26", "joints.swing.Rotor Inertia is -1"),
    (HEAD + "joints:\n  swing: {limits: [1, 0]}", "4:19", "lower limit, then the upper"),
    (HEAD + "joints:\n  swing: {torque: 1, track: {}}", "4:22", "Keep one drive"),
    (HEAD + "joints:\n  swing: {torque: {times: [1, 0], torques: [1, 2]}}", "4:31", r"times\[1\] is 0"),
    (HEAD + "joints:\n  swing: {track: {times: [0]}}", "4:11", "track.positions is missing"),
    (HEAD + "joints:\n  swing: {torque: {file: no.csv}}", "4:26", "no.csv does not exist"),
    (HEAD + "payload: {link: hnd, mass: 1}", "3:17", 'payload.link names "hnd".*"hand"'),
    (HEAD + "payload: {link: hand}", "3:1", "payload.mass is missing"),
    (HEAD + "tool: gripper", "3:7", "not a link"),
    (HEAD + "base: {velocity: [1, 0, 0]}", "3:18", "base is fixed"),
    (HEAD + "base: {floating: maybe}", "3:18", "true or false"),
    (HEAD + "gravity: [0, 0, -9,81]", "3:17", "one number or two values"),
    (HEAD + "gravity: [0,5, 1]", "3:11", "one number or two values"),
    (HEAD + "gravity: [0, -9,81]", "3:14", "one number or two values"),
    (HEAD + "joints:\n  swing: {limits: [-0,5, 1]}", "4:20", "one number or two values"),
    (HEAD + "joints:\n  swing: {torque: {times: [0,5, 1.5]}}", "4:28", "one number or two values"),
    (HEAD + "payload: {link: hand, mass: 1e308}", "3:29", "too large"),
    (HEAD + "gravity: [0, -9.81]", "3:10", "has 2 values"),
    (HEAD + "step: 1:30", "3:7", "not a finite number"),
    (HEAD + "step: 010", "3:7", "octal"),
    (HEAD + "step: 0,5", "3:7", "with a comma"),
    (HEAD + "step: no", "3:7", "not a finite number"),
    (HEAD + "step:", "3:6", "has no value"),
    (HEAD + "step: 1 ns", "2:11", "the limit is 10,000,000"),
    (HEAD + "Duration: 2", "3:1", "already on line 2"),
    (HEAD + "duration: 2", "3:1", "already on line 2"),
    (HEAD + "version: 2\nnew_key: 1", "3:10", "Upgrade"),
    (HEAD + "regimes: {a: [foot]}", "3:15", "not a switch"),
    (HEAD + "package_path: [nowhere]", "3:16", "not a folder"),
    (HEAD + "switches:\n  b: {type: break, joint: swing}", "4:13", 'Did you mean "brake"'),
    (HEAD + "switches:\n  b: {joint: swing}", "4:3", "switches.b.type is missing.*Choose from brake"),
    (HEAD + "switches:\n  b: {type: brake, joint: elbow}", "4:27", "not a joint"),
    (HEAD + "switches:\n  b: {type: clamp, link: foot}", "4:26", "not a link"),
    (HEAD + "switches:\n  b: {type: brake, joint: swing, torque: }", "4:41", "has no value"),
    (HEAD + "switches:\n  b: {type: brake, joint: swing, rise: 1}", "4:40", "ideal lock"),
    (HEAD + "switches:\n  b: {type: brake, joint: slide, torque: 9 Nm}", "4:42", "prismatic"),
    (
        HEAD + "switches:\n  b: {type: brake, joint: swing, delay: 40 Nm}",
        "4:41",
        '"40 Nm", a torque. Give a time',
    ),
    (LOCK + "commands:\n- {at: -1, engage: lock}", "5:8", r"commands\[0\].at is -1"),
    (LOCK + "commands:\n- {at: 1, engage: lok}", "5:19", 'Did you mean "lock"'),
    (LOCK + "commands:\n- {engage: lock}", "5:3", "has no time"),
    (LOCK + "commands:\n- {at: 1}", "5:3", "names no switch"),
    (LOCK + "commands:\n- {at: 1, when: {joint: swing}, engage: lock}", "5:25", "exactly one threshold"),
    (LOCK + "commands: {at: 1, engage: lock}", "4:11", "Give a list"),
    ("model: pendulum3r\nduration: 1", "1:8", 'Did you mean "pendulum_3r"'),
    ("model: gantry.urdf", "1:1", "duration is missing"),
    ("just words", "1:1", "Give a mapping"),
    (HEAD + "joints:\n\tswing: {}", "4:1", "no tab"),
    (HEAD + "gravity: [0, 0\nstep: 1", "4:5", "not valid YAML.* on line 3"),
    (HEAD + "---\nstep: 1", "3:1", "not valid YAML"),
    (HEAD + 'description: "\\UFFFFFFFF"', "3:17", "not a character"),
    (HEAD + 'description: "\\ud800"', "3:14", "not a character"),
    (HEAD + "step: !!python/object/apply:os.getcwd []", "3:7", "tags"),
    (HEAD + "a: &a [*a]", "3:4", "deeper than the limit"),
    (HEAD + "a: &a {<<: *a}", "3:4", "deeper than the limit"),
    (HEAD + "a: " + "[" * 100_000, "3:25", "deeper than the limit"),
    (HEAD + "a:\n" + "- " * 100_000, "4:39", "deeper than the limit"),
    (LAUGHS, r"\d+:\d+", "more than the limit of 50,000 values"),
    ("a: " + "&" * 100_000, r"\d+:\d+", "not valid YAML"),
]


@pytest.mark.parametrize(("text", "place", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_gets_one_line_with_its_place_and_exit_status_2(tmp_path, capfd, text, place, message):
    path = write(tmp_path, text)
    status, out, err = command(capfd, "run", path, "--json")
    assert (status, out) == (2, "")
    assert re.fullmatch(f"error: {re.escape(str(path))}:{place}: .*{message}.*\n", err)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"\x89PNG\0\0", "not text"), (b"#" * 2**20 + b"\n", "limit")],
    ids=["empty", "binary", "large"],
)
def test_what_is_no_scenario_is_refused(tmp_path, content, message):
    with pytest.raises(vtm.InputError, match=message):
        vtm.Scenario.load(write(tmp_path, content))


def test_json_indented_with_tabs_is_a_scenario(tmp_path):
    text = json.dumps({"model": "gantry.urdf", "duration": 1e-3, "gravity": [0, 0, -1]}, indent="\t")
    assert vtm.Scenario.load(write(tmp_path, text)).gravity == (0, 0, -1)


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "far").mkdir()
    path = write(tmp_path, "model: ~/gantry.urdf\nduration: 1", "far/case.yaml")
    assert vtm.Scenario.load(path).model.source == tmp_path / "gantry.urdf"


def test_a_fault_in_a_table_names_both_files(tmp_path):
    write(tmp_path, "title\ntime;torque\n0;1\n\n2;1\n1;1\n", "drive.csv")
    with pytest.raises(vtm.InputError, match=r'case.yaml:4:26: .*drive.csv:6: "time" is 1 and follows 2'):
        vtm.Scenario.load(write(tmp_path, HEAD + "joints:\n  swing: {torque: {file: drive.csv}}"))


def test_joints_share_a_table_by_their_names(tmp_path):
    write(tmp_path, "t,swing.torque,slide [kN],wrist_angle [rev]\n0,1,2,0\n1,3,4,0.5\n", "all.csv")
    joints = "joints: {swing: &a {torque: {file: all.csv}}, slide: *a, wrist: {track: {file: all.csv}}}"
    assert vtm.Scenario.load(write(tmp_path, HEAD + joints)).drives == {
        "swing": vtm.TorqueTable([0, 1], [1, 3]),
        "slide": vtm.TorqueTable([0, 1], [2000, 4000]),
        "wrist": vtm.Track([0, 1], [0, np.pi]),
    }


@pytest.mark.parametrize(
    "retype",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n  ", "\n\xa0\xa0").replace("\n", "  \n\n"),
        lambda text: re.sub("duration|type|brake,|engage|deg|ms|true|rpm|none", lambda m: m[0].upper(), text),
        lambda text: text.replace("rotor_inertia", "Rotor Inertia").replace("knife_edge", "knife-edge"),
        lambda text: text.replace("rotor_inertia", "rotorInertia").replace("knife_edge", "KnifeEdge"),
        lambda text: text.replace(": ", ":\t").replace("\n", "\t# note\n\t\n\t# more\n"),
        lambda text: text.replace("[0, 0.6, 0, 0.8]", "[0, 0.6, 0,0.8]").replace("[1, 0, 0]", "[1,0, 0]"),
        lambda text: text.replace("rpm", "r/min"),
        lambda text: "---\n" + text.replace("true", "yes").replace("false", "Off").replace("2 ms", '"2e-3"'),
        lambda text: text.replace("[0, 0.6, 0, 0.8]", "[0,0.6,0,0.8]").replace("[1, 0, 0]", "[1,0,0]"),
        lambda text: text.replace(
            "{type: clamp, link: finger,", "{<<: {type: clamp, link: arm}, link: finger,"
        ),
    ],
)
def test_a_scenario_reads_the_same_however_it_was_typed(tmp_path, retype):
    shutil.copy(EVERY_KEY.with_name("grip.csv"), tmp_path)
    path = write(
        tmp_path, retype(EVERY_KEY.read_text(encoding="utf-8").replace("brake, foot]", "'brake', foot]"))
    )
    assert contents(vtm.Scenario.load(path)) == contents(vtm.Scenario.load(EVERY_KEY))


def test_every_argument_has_a_key():
    """A field that is added to a data class and not to the file would be lost in saving."""

    def names(kind):
        return {field.name for field in fields(kind)}

    by_joint = {*JOINT_SETTINGS.values(), "drives", "source"}
    assert names(vtm.Scenario) - by_joint == {*SCHEMA.fields} - {
        "version",
        "package_path",
        "xacro_args",
        "joints",
    }
    for kind, record in [
        *((SWITCHES[name], record) for name, record in SCHEMA.fields["switches"].item.records.items()),
        (vtm.Base, SCHEMA.fields["base"]),
        (vtm.Payload, SCHEMA.fields["payload"]),
        (vtm.Track, JOINT.fields["track"]),
        (vtm.TorqueTable, JOINT.fields["torque"].mapping),
        (vtm.Condition, COMMAND.fields["when"]),
    ]:
        assert names(kind) == {*record.fields} - {"file", "columns"}


def saved_and_loaded(scenario, path):
    scenario.save(path)
    loaded = vtm.Scenario.load(path)
    assert contents(loaded) == contents(scenario)
    assert list(loaded.switches) == list(scenario.switches)  # The order gives the rig's channels.
    return loaded


@pytest.mark.parametrize("source", [EVERY_KEY, "pendulum_locks", "linkage_gait", "arm_estop"])
def test_a_saved_scenario_loads_back_to_the_last_digit(tmp_path, source):
    saved_and_loaded(vtm.Scenario.load(source), tmp_path / "new" / "saved.yaml")


def test_names_that_yaml_would_take_for_something_else_survive(tmp_path):
    names = ["no", "010", "1:30", "null", "~", "<<", "a: b", "ü $x$", "*", "", np.str_("numpy")]
    scenario = vtm.Scenario(
        vtm.Model.from_urdf("pendulum_3r"),
        duration=1,
        damping={"joint1": np.float32(0.5)},
        switches=dict.fromkeys(names, vtm.Brake("joint1")),
        commands=[(1e-7, "engage", name) for name in names],
    )
    saved_and_loaded(scenario, tmp_path / "saved.yaml")


def test_long_tables_are_saved_as_csv(tmp_path):
    times = np.linspace(0, 1, 4000)
    drives = {
        "swing": vtm.Track(times, times**2, velocities=2 * times, until=1),
        "slide": vtm.TorqueTable([0], [1]),
    }
    saved_and_loaded(
        replace(vtm.Scenario.load(write(tmp_path, HEAD)), drives=drives), tmp_path / "saved.yaml"
    )
    assert len(list(tmp_path.glob("saved.*.csv"))) == 2


def test_a_saved_scenario_moves_with_its_folder_and_opens_from_anywhere(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(write(tmp_path / "project", "").parent)
    scenario = vtm.Scenario(vtm.Model.from_urdf("gantry.urdf"), duration=1)
    monkeypatch.chdir(tmp_path)
    scenario.save("project/runs/saved.yaml")
    (tmp_path / "project").rename("moved")
    assert vtm.Scenario.load("moved/runs/saved.yaml").model == scenario.model


def test_a_saved_scenario_finds_its_meshes_again(tmp_path):
    mesh = tmp_path / "far" / "away" / "parts" / "rail.obj"
    mesh.parent.mkdir(parents=True)
    mesh.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    shape = '<collision><geometry><mesh filename="package://parts/rail.obj"/></geometry></collision></link>'
    write(tmp_path, URDF.replace("</link>", shape, 1), "meshed.urdf")
    path = write(tmp_path, "model: meshed.urdf\nduration: 1")
    scenario = vtm.Scenario.load(path, package_path=[mesh.parents[1]])
    assert (
        saved_and_loaded(scenario, tmp_path / "saved.yaml").model._robot.links[0].collisions[0].mesh == mesh
    )


def test_a_bundled_model_is_saved_by_name_and_never_confused_with_a_file(tmp_path, monkeypatch):
    bundled = vtm.Scenario.load("pendulum_locks")
    bundled.save(tmp_path / "runs" / "bundled.yaml")
    assert "model: pendulum_3r\n" in (tmp_path / "runs" / "bundled.yaml").read_text()
    impostor = write(tmp_path, URDF, "pendulum_3r")
    monkeypatch.chdir(tmp_path)
    assert vtm.Scenario.load("runs/bundled.yaml").model.source == bundled_models()["pendulum_3r"]
    saved_and_loaded(bundled, tmp_path / "beside.yaml")
    saved_and_loaded(vtm.Scenario(vtm.Model.from_urdf(impostor), duration=1), tmp_path / "own.yaml")


def test_a_scenario_is_not_saved_with_another_model_than_its_own(tmp_path):
    path = write(tmp_path, HEAD)
    scenario = vtm.Scenario.load(path)
    with pytest.raises(vtm.InputError, match="has no file"):
        replace(scenario, model=replace(scenario.model, source=None)).save(path)
    (tmp_path / "gantry.urdf").write_text(URDF.replace('"4"', '"40"'))
    with pytest.raises(vtm.InputError, match="does not hold the model that was simulated"):
        scenario.save(path)
    assert path.read_text() == HEAD
