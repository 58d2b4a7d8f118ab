"""Files of version 1 must keep their meaning. Add files for a new version; never edit these."""

from math import inf, pi
from pathlib import Path

import numpy as np
import pytest
from files.samples import contents

import vtm_bullet as vtm

HERE = Path(__file__).parent


def test_scenario_with_every_key():
    expected = vtm.Scenario(
        vtm.Model.from_urdf(HERE / "scenario" / "gantry.urdf"),
        description="Every key, für alle Fälle",
        duration=2,
        step=0.002,
        gravity=(0, 0, -9.8),
        ground=-0.5,
        base=vtm.Base(
            floating=True,
            position=(0, 0.1, 1),
            orientation=(0, 0.6, 0, 0.8),
            velocity=(0.25, 0, 0),
            angular_velocity=(0, 0, 60 * (2 * pi / 60)),
        ),
        payload=vtm.Payload("hand", mass=0.5, center=(0, 0, 0.1), inertia=(0.001, 0.002, 0.003)),
        tool="finger",
        tool_point=(0.04, 0, 0),
        q=[0.2, pi / 6, 0, 0],
        v=[-0.5, 0, 0, 0],
        rotor_inertia={"slide": 3},
        damping={"slide": 5},
        friction={"slide": 2},
        restitution={"slide": 0.5},
        limits={"slide": (-0.5, inf), "swing": (-inf, inf)},
        drives={
            "slide": vtm.TorqueTable([0, 0.1, 0.2], [0, 1000, 0], interpolation="cubic"),
            "swing": vtm.Track(
                [0, 1],
                [pi / 6, pi / 2],
                velocities=[0, 0],
                accelerations=[0, pi],
                bandwidth=20,
                torque_limit=40,
                until=1.5,
            ),
            "wrist": 0.001,
            "grip": vtm.Track([0, 0.5, 1], np.radians([0, 45.5, 90]), velocities=[0, pi / 2, 0]),
        },
        switches={
            "brake": vtm.Brake(
                "slide",
                torque=200,
                holding_torque=250,
                delay=0.02,
                rise=0.018,
                release_time=0.03,
                speed_curve=((0, 1), (0.5, 0.8)),
                channel=5,
            ),
            "lock": vtm.Brake("wrist", engaged=True),
            "foot": vtm.Clamp("finger", to="rail"),
            "toe": vtm.Pin("hand", point=(0.3, 0, 0), to="cart"),
            "wheel": vtm.KnifeEdge("rail", point=(0, 0, -0.1), normal=(1, 0, 0)),
            "ball": vtm.RollingBall("rail", radius=0.1, center=(0.2, 0, 0), up=(0, 1, 0), twist=False),
        },
        commands=[
            (0.8, "release", "lock"),
            (0.8, "engage", "brake"),
            (0.8, "engage", "foot"),
            vtm.Command(0, "engage", "toe", when=vtm.Condition("swing", position_above=pi / 4)),
            vtm.Command(0, "engage", "wheel", when=vtm.Condition("slide", position_below=-0.001)),
            vtm.Command(1, "engage", "lock", when=vtm.Condition("wrist", speed_above=30 * (2 * pi / 60))),
            vtm.Command(1, "release", "brake", when=vtm.Condition("slide", speed_below=0.001)),
        ],
        plane="xz",
        actuated=["swing"],
        regimes={"free": [], "held": ["foot", "toe"]},
    )
    assert contents(vtm.Scenario.load(HERE / "scenario" / "every_key.yaml")) == contents(expected)


def test_several_bodies_and_their_switches(tmp_path):
    scenario = vtm.Scenario.load(HERE / "scenario" / "several.yaml")
    assert scenario.switches == {
        "grip": vtm.Clamp("hand", to="twin.hand", axes=("x", "ry"), break_force=500, break_torque=80),
        "gear": vtm.Clutch("swing", to="twin.swing", ratio=-2, torque=3),
        "pawl": vtm.Ratchet("twin.slide", direction=-1),
        "loop": vtm.Pin("hand", to_point=(0, 0, 1)),
    }
    assert scenario.commands == (
        vtm.Command(0, "engage", "grip", when=vtm.Condition(touching="hand", against="twin"), repeat=True),
        vtm.Command(0, "release", "grip", when=vtm.Condition(not_touching="hand")),
        vtm.Command(0, "engage", "gear", when=vtm.Condition("twin.slide", velocity_above=-0.1)),
        vtm.Command(0, "release", "gear", when=vtm.Condition("swing", velocity_below=-1)),
    )
    twin = scenario.bodies["twin"]
    assert (
        scenario.contacts
        and twin.base.floating
        and (twin.stiffness, twin.rest) == ({"slide": 2000}, {"slide": 0.1})
    )
    scenario.save(tmp_path / "again.yaml")
    assert vtm.Scenario.load(tmp_path / "again.yaml").commands == scenario.commands


def test_balancers_and_roll_pitch_and_yaw(tmp_path):
    scenario, half = vtm.Scenario.load(HERE / "scenario" / "balanced.yaml"), 0.5**0.5
    assert scenario.balancer == {
        "slide": ((0, 2000), (0.5, 1500)),
        "swing": ((-pi / 2, 4000), (0, 500), (pi / 2, -4000)),
        "wrist": (),
    }
    assert scenario.base.orientation == pytest.approx((-half, half, 0, 0))
    twin = scenario.bodies["twin"]
    assert twin.balancer == {"swing": ((0, 1), (1, 2))}
    assert twin.base.orientation == pytest.approx((half, 0, 0, half))
    scenario.save(tmp_path / "again.yaml")
    assert contents(vtm.Scenario.load(tmp_path / "again.yaml")) == contents(scenario)


def test_result_loads_and_is_written_the_same(tmp_path):
    result = vtm.Result.load(HERE / "result")
    assert (result.joints, result.prismatic) == (("slide", "swing"), ("slide",))
    assert result.time.tolist() == [0.0, 0.5, 1.0]
    assert result.final["velocity"] == {"slide": 1.5, "swing": 1.625}
    assert result.final["base"]["orientation"] == pytest.approx([0, 0.6, 0, 0.8])
    assert [(event.kind, event.switch, event.commanded) for event in result.events] == [
        ("engage", "lock", 0.25),
        ("limit", None, None),
    ]
    assert result.link_log == ({"time": 0.1, "kind": "sent"},)
    result.save(tmp_path)
    for file in (HERE / "result").iterdir():
        assert (tmp_path / file.name).read_text() == file.read_text()
