"""Sound studies of public arms raise no doubt, and no single slip in one passes with better figures.

Brakes, rotors and ramps are assumed, in proportion to each URDF's efforts.
"""

import os
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pybullet_data
import pytest
from estop.cases import run
from oracle.robots import KINOVA, PANDA, ROBOTS, UR3, UR5, UR10

import vtm_bullet as vtm
from vtm_bullet._estop.doubts.gather import doubts
from vtm_bullet._estop.study.arm import StudiedArm
from vtm_bullet._estop.study.grippers import fingers, outermost_link
from vtm_bullet._model.model import robot_of

pytestmark = pytest.mark.filterwarnings("ignore::vtm_bullet.ModelWarning")

BULLET = Path(pybullet_data.getDataPath())
# Each arm's file, and a payload that it can carry [g].
ARMS = {
    "ur3": (UR3, 2000),
    "ur5": (UR5, 3000),
    "ur10": (UR10, 6000),
    "kinova": (KINOVA, 400),
    "panda": (PANDA, 700),
    "xarm7": (ROBOTS / "xarm_description/urdf/xarm7.urdf", 500),
    "z1": (ROBOTS / "z1_description/urdf/z1.urdf", 600),
    "so101": (ROBOTS / "so_arm_description/urdf/so101.urdf", 150),
    "iiwa": (BULLET / "kuka_iiwa/model.urdf", 4000),
    "xarm6": (BULLET / "xarm/xarm6_robot.urdf", 400),
}
# Their meshes are large, or another arm is much like them.
LEFT_OUT = () if os.environ.get("VTM_LONG") else ("so101", "z1", "ur3", "xarm7")
UNITS = r"(?<=\d) (kg cm\^2|deg/s\^2|deg/s|Ncm|kNm|rpm|deg|mm|ms|kJ|g)\b|(?<=\d)%"
SHAPE_PARTS = ("collision", "collision/geometry/*", "collision/geometry/mesh")
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 1284\n"


def sound_files(arm):
    """Return a sound study, its program and its robot, by file name."""
    source, grams = ARMS[arm]
    robot = robot_of(vtm.Model.from_urdf(source))
    joints = [
        j for j in robot.movable if not j.mimic and j.name not in fingers(robot) and "grip" not in j.name
    ]
    lines = [f"  {j.name}: {{rigid: true}}" for j in robot.movable if not j.mimic and j not in joints]
    t = np.arange(301) / 125
    u = np.clip([(t - 0.1) / 1.2, (t - 1.5) / 0.8], 0, 1)
    there, back = 10 * u**3 - 15 * u**4 + 6 * u**5
    columns = [1e3 * t]
    for k, joint in enumerate(joints):
        effort, speed = min(joint.effort, 300), min(joint.speed, 2.0)
        curve = f"[[0 rpm, 100%], [{round(1000 * speed)} rpm, 70%]]"
        brake = f"{{torque: {1.3 * effort:.1f} Ncm, delay: 25 ms, rise: 15 ms, speed_curve: {curve}}}"
        drive = f"speed: {np.degrees(speed):.0f} deg/s, deceleration: {np.degrees(3 * speed):.0f} deg/s^2"
        lines.append(
            f"  {joint.name}: {{{drive}, gear_ratio: 100, motor_inertia: {0.01 * effort:.3f} kg cm^2, "
            f"friction: {2 * effort:.0f} Ncm, motor_brake: {brake}}}"
        )
        middle = np.clip(0.5 * (k % 2), max(joint.lower, -9) + 0.9, min(joint.upper, 9) - 0.9)
        columns.append(np.degrees(middle + speed * (0.4 * there - 0.2 * back - 0.2) * (-1) ** k))
    folders = ", ".join(f'"{each}"' for each in (source.parent, ROBOTS.parents[1]))
    bare = [link.name for link in robot.links[1:] if link.visuals and not link.collisions]
    study = f"""version: 1
model: arm.urdf
package_path: [{folders}]
base: {{position: [0, 0, 800 mm]}}
payload: {{link: {outermost_link(robot)}, mass: {grams} g, center: [0, 0, 40 mm]}}
tool_point: [0, 0, 80 mm]
reaction_time: 20 ms
ramp_time: 200 ms
settling_time: 50 ms
categories: [0, 1]
table: {{speeds: [100%], loads: [100%], extensions: [100%]}}
program:
  trajectory: program.csv
  every: 400 ms
  failed_brakes: skip
  tool_radius: 60 mm
  keep_out:
    fence: {{type: plane, point: [1800 mm, 0, 0], normal: [-1, 0, 0], ignore: {bare}}}
    press: {{type: box, center: [0, 2100 mm, 500 mm], size: [900 mm, 600 mm, 1000 mm], ignore: {bare}}}
    lamp: {{type: sphere, center: [0, 0, 2700 mm], radius: 150 mm, ignore: {bare}}}
separation: {{device: light_curtain, resolution: 30 mm, detection_time: 15 ms, intrusion: 130 mm}}
limits: {{time: 2000 ms, distance: 3000 mm, clearance: 50 mm, brake_energy: 1 kJ}}
joints:
"""
    header = ",".join(["time [ms]", *(f"{joint.name} [deg]" for joint in joints)])
    rows = (",".join(f"{x:.6f}" for x in row) for row in np.column_stack(columns))
    # Meshes that are named from the URDF's own folder.
    urdf = re.sub(r'filename="(?!package:)(?=[^"]*/)', f'filename="{source.parent}/', source.read_text())
    return {
        "study.yaml": study + "\n".join(lines),
        "program.csv": "\n".join([header, *rows]),
        "arm.urdf": urdf,
    }


def slips(files):
    """Return every slip by its kind, each as a name and the files that it changes."""
    found = {"unit": [], "thinned": [], "mass": [], "shape": []}
    for name, pattern in (("study.yaml", UNITS), ("program.csv", r" \[\w+\]")):
        for match in re.finditer(pattern, text := files[name]):
            where = text[max(match.start() - 30, 0) : match.end()].rpartition("\n")[2]
            found["unit"].append((where, {name: text[: match.start()] + text[match.end() :]}))
    header, *rows = files["program.csv"].splitlines()
    for every in (3, 6, 10, 14, 19, 25, 33, 45, 60, 90):
        for first in (0, every // 2):
            found["thinned"].append(
                (f"{first}::{every}", {"program.csv": "\n".join([header, *rows[first::every]])})
            )
    for k in range(len(ElementTree.fromstring(files["arm.urdf"]).findall("link"))):
        for kind, part in (("mass", "inertial"), *(("shape", each) for each in SHAPE_PARTS)):
            robot = ElementTree.fromstring(files["arm.urdf"])
            link = robot.findall("link")[k]
            if (element := link.find(part)) is None:
                continue
            if element in link:
                link.remove(element)
            elif part.endswith("mesh"):
                element.set(
                    "scale", " ".join(f"{float(x) / 1e3}" for x in element.get("scale", "1 1 1").split())
                )
            else:
                element.attrib = {"filename": "pointer.stl"} if element.tag == "mesh" else {"size": "0.1,0.1"}
            changed = {
                "arm.urdf": ElementTree.tostring(robot, encoding="unicode"),
                "pointer.stl": LFS_POINTER,
            }
            found[kind].append((f"{link.get('name')}: {part}", changed))
    return found


def loaded(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return vtm.Study.load(folder / "study.yaml")


def figures(result):
    """Return the longest travel and time of the table and of the program by category, and the least clearance."""
    groups = [
        [row for row in rows if row.category == k] for rows in (result.stops, result.program) for k in (0, 1)
    ]
    longest = [
        max(getattr(row, name) for row in rows) for rows in groups for name in ("tool_travel", "rest_time")
    ]
    return np.array(longest), min(row.clearance for row in result.program)


def wrong_pass(folder, files, sound):
    """Return what is wrong if these files pass with better figures than the sound study's."""
    try:
        study = loaded(folder, files)
        if doubts(StudiedArm(study)):  # It cannot pass, and its stops may be very slow to run.
            return None
        result = run(study)
    except vtm.InputError:
        return None
    if result.verdict != "pass":
        return None
    (longest, clearance), (right, least) = figures(result), figures(sound)
    if (longest < 0.95 * right).any() or clearance > least + 0.005:
        return (
            f"{(longest / right).min():.0%} of a stop, and {1e3 * (clearance - least):+.0f} mm of clearance"
        )
    return None


@pytest.mark.parametrize("arm", [arm for arm in ARMS if arm not in LEFT_OUT])
def test_a_sound_study_passes_and_no_slip_in_it_passes_with_better_figures(tmp_path, arm):
    files, chance = sound_files(arm), random.Random(arm)
    sound = run(loaded(tmp_path, files))
    assert (sound.verdict, sound.doubts) == ("pass", ())
    tried = [
        slip
        for kind, each in slips(files).items()
        for slip in chance.sample(each, 3 if kind == "unit" else 1)
    ]
    found = {name: wrong_pass(tmp_path, files | changed, sound) for name, changed in tried}
    assert not {name: fault for name, fault in found.items() if fault}
