"""The search against stops whose worst case and odds are known."""

import math

import numpy as np
import pytest
from estop.cases import GRAVITY, LENGTH, LEVEL_AXIS, LEVER, MASS, PAYLOAD, inertia, lever
from scipy import optimize, stats
from search.studies import DELAY, REACTION, TOLERANCES, found, level_stop, path_of, searched

import vtm_bullet as vtm
from vtm_bullet._estop.cell.separation import protective
from vtm_bullet._estop.checks import row_figure
from vtm_bullet._estop.search import statistics
from vtm_bullet._estop.search.space import Space
from vtm_bullet._estop.search.trials import Trials
from vtm_bullet._estop.search.variables import variables
from vtm_bullet._estop.stops.rows import run_stops
from vtm_bullet._estop.study.arm import StudiedArm

WORST = {"torque": 50.0, "mass": 2.0, "reaction": 0.02, "delay": 0.04}


def test_finds_the_worst_corner_and_exports_it(tmp_path):
    validation = vtm.estop(searched(tmp_path), progress=False)
    (finding,) = validation.search
    travel, time = level_stop(2.0, **WORST)
    assert finding.compiled and validation.passed and finding.highest_speed == 1
    assert finding.odds["distance"].sampled < 0.97 * travel
    # The path is summed from chords a step apart.
    assert validation.worst.tool_travel == finding.odds["distance"].worst == pytest.approx(travel, rel=1e-6)
    assert finding.worst["time"].rest_time == pytest.approx(time, rel=1e-8)
    assert finding.odds["brake_energy"].worst == pytest.approx(inertia() * 2.0**2 / 2, rel=1e-6)
    assert finding.inputs["c0-search-distance"]["joints.axis.brake.torque"] == 50

    validation.scenario("c0-search-distance").save(tmp_path / "worst.yaml")
    assert path_of(vtm.Scenario.load(tmp_path / "worst.yaml")) == pytest.approx(travel, rel=1e-6)


def test_finds_a_worst_pose_inside_its_range(tmp_path):
    """With instant brakes, I v²/2 + W (sin(q + x) − sin q) = τ x. Gravity gives most where q = −x/2."""
    brake = {"brake": {"torque": 70.0}}
    vary = {"position.axis": [-1.5, 1.5], "velocity.axis": [-2, 2]}
    finding = found(searched(tmp_path, vary, axis=brake, base=LEVEL_AXIS, reaction_time=0.0))
    weight = (MASS + PAYLOAD) * GRAVITY * LENGTH
    angle = optimize.brentq(lambda x: inertia() * 2 + 2 * weight * math.sin(x / 2) - 70 * x, 0, 2)
    assert finding.odds["distance"].worst == pytest.approx(LENGTH * angle, rel=1e-5)
    assert finding.inputs["c0-search-distance"] == pytest.approx(
        {"position.axis": -angle / 2, "velocity.axis": 2}, abs=5e-3
    )


def test_odds_and_influences(tmp_path):
    """The time is a constant + reaction + delay. Uniform over 30 and 10 ms, they share its variance 9 to 1."""
    vary = {
        "position.axis": [-1, 1],
        "velocity.axis": 2.0,
        "reaction_time": [0, 0.03],
        "joints.axis.brake.delay": [0, 0.01],
    }
    least = level_stop(2.0, reaction=0, delay=0)[1]
    exact = stats.trapezoid(0.25, 0.75, least, 0.04)
    search = {"samples": 20_000, "highest_speed": False}
    finding = found(searched(tmp_path, vary, search=search, limits={"time": exact.ppf(0.9)}))
    time = finding.odds["time"]
    assert [each.level for each in time.quantiles] == [0.5, 0.9, 0.99, 0.999]
    for each in time.quantiles:
        assert each.best < exact.ppf(each.level) < each.bound < each.best + 5e-4
    assert finding.failing.lower < 0.1 < finding.failing.upper < 0.105
    # Sixteen slices miss 1/256 of a straight line's variance.
    shares = {"reaction_time": 0.9, "joints.axis.brake.delay": 0.1, "position.axis": 0}
    assert time.influence == pytest.approx(shares, abs=5e-3) and list(time.influence) == list(shares)
    assert time.influence["position.axis"] == 0
    assert next(iter(finding.failure_influence)) == "reaction_time"


def test_bounds_hold_as_often_as_they_claim():
    """The r-th smallest of n samples lies at a level that is distributed as Beta(r, n + 1 − r)."""
    ninety = statistics.quantiles(np.arange(1, 201), 0.95)[1]
    above, below = ninety.bound - np.arange(2), ninety.best + np.arange(2)
    assert list(stats.beta(above, 201 - above).sf(0.9) >= 0.95) == [True, False]
    assert list(stats.beta(below, 201 - below).cdf(0.9) >= 0.95) == [True, False]
    # Wilks: 299 samples are the fewest whose largest bounds the 99% quantile with 95% confidence.
    assert [statistics.quantiles(np.arange(n), 0.95)[-1].level for n in (298, 299)] == [0.9, 0.99]
    assert statistics.quantiles(np.arange(299), 0.95)[-1].bound == 298
    assert statistics.share(0, 1000, 0.95).upper == pytest.approx(1 - 0.05 ** (1 / 1000))


@pytest.mark.parametrize(
    ("given", "exact"),
    [
        ({}, stats.uniform(50, 30)),
        ({"distribution": "normal", "mean": "100 %", "deviation": "10 %"}, stats.norm(70, 7)),
        ({"distribution": "triangular", "mode": 60}, stats.triang(1 / 3, 50, 30)),
        (
            {
                "distribution": "lognormal",
                "mean": 60 * math.exp(0.02),
                "deviation": stats.lognorm(0.2, 0, 60).std(),
            },
            stats.lognorm(0.2, 0, 60),
        ),
    ],
)
def test_distributions_are_cut_to_their_range(tmp_path, given, exact):
    torque = variables(searched(tmp_path, {"joints.axis.brake.torque": {"range": [50, 80], **given}}))[-1]
    u = np.linspace(0, 1, 21)
    low, high = exact.cdf([50, 80])
    assert 50 + 30 * torque.place(u) == pytest.approx(exact.ppf(low + u * (high - low)))


def test_highest_speed(tmp_path):
    limit = level_stop(2 * 0.734, **WORST)[0]
    study = searched(tmp_path, TOLERANCES | {"velocity.axis": [-2, 2]}, limits={"distance": limit})
    validation = vtm.estop(study, progress=False)
    assert not validation.passed and validation.search[0].highest_speed == 0.73


def test_refining_finds_a_limit_that_no_sample_meets(tmp_path):
    """The lever's limit is at 3 rad, and only the last half percent of the worst stop goes beyond it."""
    start = 3 - 0.995 * level_stop(2.0, **WORST)[0] / LENGTH
    validation = vtm.estop(searched(tmp_path, TOLERANCES | {"position.axis": [-1, start]}), progress=False)
    (finding,) = validation.search
    assert finding.flagged.count == 0 and not validation.passed
    assert (validation.worst.id, validation.worst.tool_travel) == ("c0-search-limit", None)
    assert finding.odds["distance"].worst is None and finding.highest_speed == 0.99
    assert any("position.axis in search.vary" in note for note in validation.notes)


def test_a_position_that_is_not_named_takes_the_whole_range_and_meets_no_limit(tmp_path):
    validation = vtm.estop(searched(tmp_path, {}, search={"samples": 256}), progress=False)
    assert validation.passed
    assert validation.worst.tool_travel == pytest.approx(level_stop(2.0)[0], rel=1e-6)
    assert any("starts axis anywhere within the limits" in note for note in validation.notes)
    named = searched(
        tmp_path, {"position.*": ["-100%", "100%"]}, search={"samples": 256, "highest_speed": False}
    )
    assert found(named).flagged.count


def test_stops_that_never_end_are_no_numbers(tmp_path):
    """A stop ends within the study's 1.5 s only if the torque is above I v / (1.5 s − the delays)."""
    endless = LEVER.replace('type="revolute"', 'type="continuous"')
    least = inertia() * 2.0 / (1.5 - level_stop(0.0)[1])
    vary = {"velocity.axis": 2.0, "joints.axis.brake.torque": [0, 5 * least]}
    separation = {"detection_time": 0.01, "intrusion": 0.1}
    validation = vtm.estop(searched(tmp_path, vary, urdf=endless, separation=separation), progress=False)
    (finding,) = validation.search
    assert finding.flagged.share == pytest.approx(0.2, abs=1e-3) and not validation.passed
    median, ninety, *_ = finding.odds["time"].quantiles
    assert median.value == pytest.approx(level_stop(2.0, torque=2.5 * least)[1], rel=1e-3)
    assert ninety.value is ninety.bound is finding.odds["time"].sampled is None
    assert validation.worst.status == "moving" and validation.separation[0].iso_ts_15066 is None
    assert finding.highest_speed == 0 and validation.checks[0].failures == finding.flagged.count


def test_a_driven_category(tmp_path):
    """The drive stops the lever evenly with all its torque."""
    vary = {"position.axis": 0, "velocity.axis": [0.5, 2], "joints.axis.drive_torque": ["80 %", "100 %"]}
    finding = found(searched(tmp_path, vary, categories=[2], search={"samples": None, "driven_samples": 4}))
    angle = 2 * REACTION + inertia() * 2**2 / (2 * 72)
    assert finding.odds["distance"].worst == pytest.approx(LENGTH * angle, rel=1e-6)


def test_an_input_that_compiled_code_cannot_vary(tmp_path):
    vary = {"position.axis": 0, "velocity.axis": 2, "tool_point.x": ["50 %", "150 %"]}
    validation = vtm.estop(searched(tmp_path, vary, search={"samples": 4}), progress=False)
    assert validation.worst.tool_travel == pytest.approx(1.5 * level_stop(2.0, delay=DELAY)[0], rel=1e-6)
    assert any("cannot model varying tool_point.x" in note for note in validation.notes)


def test_compiled_stops_are_the_ordinary_ones():
    """On six axes, with figures at the motor, every kind of input and every kind of figure."""
    vary = {
        "position.*": ["-40 %", "40 %"],
        "payload.mass": [1, 10],
        "payload.center": [-0.1, 0.2],
        "reaction_time": [0, 0.06],
        "joints.*.brake": ["70 %", "120 %"],
        "joints.*.rotor_inertia": ["50 %", "150 %"],
        "joints.joint2.brake.torque": ["1200 Nm", "2400 Nm"],
        "joints.joint3.friction": [0, 40],
        "joints.joint1.damping": [0, 40],
    }
    changes = {
        "search": {"vary": vary},
        "payload.inertia": (0.2, 0.3, 0.4),
        "joints.joint3.motor_brake.holding_torque": 10.0,
        "limits.brake_energy": {"joint2": 500},
    }
    study = vtm.Study.load("arm_stopping_table").with_values(changes)
    trials = Trials(Space(StudiedArm(study), study.search), 0)
    points = np.random.default_rng(0).random((8, len(trials.space.free)))
    stops, outcomes = trials.stops(points), trials.run(points)
    assert trials.compiled and not outcomes.status.any()
    assert all(12 <= stop.changes["joints.joint2.motor_brake.torque"] <= 24 for stop in stops)
    for row, figures in zip(
        run_stops(trials.arm, stops, measure=trials.gauge.with_travel), outcomes.figures, strict=True
    ):
        for figure, value in zip(trials.reported, figures, strict=False):
            separation = figure.name == "separation"
            ordinary = protective(trials.gauge, [row]).Sp if separation else row_figure(row, figure.name)
            # Both paths sum the tool's path from chords.
            assert (1 / value if figure.inverted else value) == pytest.approx(ordinary, rel=2e-4), figure


def test_a_rigid_gripper_with_a_mimic_joint_is_compiled_too(tmp_path):
    """Two fingers of 1 kg, closed against their limits, take the payload's place."""
    fingers = "".join(
        f"""<link name="{name}"><inertial><mass value="1"/>
        <inertia ixx="1e-9" iyy="1e-9" izz="1e-9" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="{name}" type="prismatic"><parent link="arm"/><child link="{name}"/><origin xyz="0.8 0 0"/>
        <axis xyz="0 1 0"/><limit lower="0" upper="0.04" effort="9" velocity="1"/>{mimic}</joint>"""
        for name, mimic in (("left", ""), ("right", '<mimic joint="left"/>'))
    )
    study = searched(tmp_path, TOLERANCES | {"payload.mass": 0})
    (tmp_path / "hand.urdf").write_text(LEVER.replace("</robot>", f"{fingers}</robot>"))
    hand = {"model": vtm.Model.from_urdf(tmp_path / "hand.urdf"), "joints.left.rigid": True}
    finding = found(study.with_values(hand))
    assert finding.compiled
    assert finding.odds["distance"].worst == pytest.approx(level_stop(2.0, **WORST)[0], rel=1e-6)


def test_a_joint_that_starts_anywhere_lifts_the_limits_of_all_that_follow_it(tmp_path):
    followers = "".join(
        f"""<link name="{name}"><inertial><mass value="1"/>
        <inertia ixx="0.011" iyy="0.012" izz="0.013" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="{name}" type="revolute"><parent link="base"/><child link="{name}"/><axis xyz="0 0 1"/>
        <limit lower="-3" upper="3" effort="9" velocity="2"/><mimic joint="{leader}"/></joint>"""
        for name, leader in (("second", "axis"), ("third", "second"))
    )
    search = {"samples": 16, "highest_speed": False}
    urdf = LEVER.replace("</robot>", f"{followers}</robot>")
    finding = found(lever(tmp_path, urdf=urdf, tool="arm", categories=[0], table=False, search=search))
    assert finding.passed and finding.flagged.count == 0
