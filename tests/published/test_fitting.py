"""What `fit_published` finds in tables that closed forms have made."""

import re

import pytest
from estop.cases import GRAVITY, LENGTH, LEVEL_AXIS, LEVER, MASS, PAYLOAD, ROTOR, inertia, lever, run
from published.levers import DELAY, REACTION, RISE, SPEED, braked, ramped, table

import vtm_bullet as vtm
from vtm_bullet import fit_published
from vtm_bullet._estop.study.inputs import inputs

# The fit aims 0.5% beyond the paper, and up to as much again; the dead time makes that up to 2% of a figure.
CLOSE = 0.02
WEIGHT = (MASS + PAYLOAD) * GRAVITY * LENGTH
TIMING = {"delay": DELAY, "rise": RISE}


def marks(study):
    return {each.key: each.source for each in inputs(study)}


def assert_covered(fit):
    """Every row is in the ordinary table of the fitted study, and is no shorter there."""
    rows = {row.id: row for row in run(fit.study).stops}
    assert fit.passed
    for stop in fit.stops:
        assert rows[stop.id].angle == stop.model_angle >= stop.angle
        assert rows[stop.id].time == stop.model_time >= stop.time


@pytest.mark.parametrize("guess", [0.001, 70.0, 1e6])
def test_the_torque_and_the_settling_are_found_from_any_guess(tmp_path, guess):
    study = lever(tmp_path, axis={"brake": {"torque": guess, **TIMING}}, categories=[0])
    fit = fit_published(study, table(tmp_path, braked(40, settling=0.1), braked(40, 0.5, 0.5, 0.08)))
    axis = fit.study.joints["axis"]
    assert 40 * (1 - CLOSE) < axis.brake.torque < 40
    assert axis.settling_time == {0: pytest.approx(0.1, abs=0.005)}
    assert marks(fit.study)["joints.axis.brake.torque"] == "data sheet"
    assert_covered(fit)


def test_a_motor_brake_is_fitted_at_the_motor_and_its_holding_torque_follows(tmp_path):
    axis = {"brake": None, "gear_ratio": 50, "motor_brake": {"torque": 4, "holding_torque": 6, **TIMING}}
    fit = fit_published(lever(tmp_path, axis=axis), table(tmp_path, braked(40)))
    brake = fit.study.joints["axis"].motor_brake
    assert brake.torque == pytest.approx(40 / 50, rel=CLOSE)
    assert brake.holding_torque == pytest.approx(1.5 * brake.torque, rel=1e-3)  # Four digits are written.
    assert marks(fit.study)["joints.axis.motor_brake.holding_torque"] == "assumed"


def test_with_no_brake_or_rotor_given_varied_rows_fix_all_three(tmp_path):
    rows = [braked(40, speed, load) for speed in (0.3, 0.6, 1) for load in (0, 1)]
    fit = fit_published(lever(tmp_path, joints={}, categories=[0]), table(tmp_path, *rows))
    axis = fit.study.joints["axis"]
    # Delay and rotor come from a grid, whose steps are 3 ms and 11%.
    assert axis.brake.delay == pytest.approx(DELAY + RISE / 2, abs=0.003)
    assert inertia() - ROTOR + axis.rotor_inertia == pytest.approx(inertia(), rel=0.11)
    assert max(stop.model_angle / stop.angle for stop in fit.stops) < 1.05
    assert {marks(fit.study)[f"joints.axis.{key}"] for key in ("brake.delay", "rotor_inertia")} == {"assumed"}
    assert_covered(fit)


def test_a_brake_that_slides_under_the_arms_weight_still_holds_it(tmp_path):
    fit = fit_published(lever(tmp_path, base=LEVEL_AXIS, categories=[0]), table(tmp_path, (0, 1, 1, 1.5, 1)))
    brake = fit.study.joints["axis"].brake
    assert brake.torque < WEIGHT < brake.holding_torque < 1.06 * WEIGHT
    assert any("below gravity's load" in note for note in fit.notes)
    assert run(fit.study).passed
    assert_covered(fit)


def test_a_time_shorter_than_the_models_gives_no_settling(tmp_path):
    *row, time = braked(40)
    fit = fit_published(lever(tmp_path, settling_time=2.0), table(tmp_path, (*row, 0.7 * time)))
    assert fit.study.joints["axis"].settling_time == {0: 0}
    assert fit.stops[0].model_time == pytest.approx(time, rel=CLOSE)


def test_rows_that_the_dead_time_alone_covers_do_not_vouch_for_a_torque(tmp_path):
    fit = fit_published(lever(tmp_path, reaction_time=0.3), table(tmp_path, braked(40)))
    assert fit.passed and marks(fit.study)["joints.axis.brake.torque"] == "assumed"
    assert any("do not fix the torque of axis" in note for note in fit.notes)


def test_a_fixed_ramp_is_found_and_replaces_the_guesses(tmp_path):
    study = lever(tmp_path, axis={"deceleration": 0.5}, ramp_time=1.2, sources={"payload": "measured"})
    fit = fit_published(study, table(tmp_path, *(ramped(0.3, speed, settling=0.2) for speed in (0.4, 1))))
    axis = fit.study.joints["axis"]
    assert (axis.ramp_time, axis.deceleration) == (pytest.approx(0.3, rel=CLOSE), None)
    assert axis.settling_time == {1: pytest.approx(0.2, abs=0.005)}
    assert marks(fit.study)["payload.mass"] == "measured"
    assert marks(fit.study)["settling_time.2"] == "assumed"
    assert_covered(fit)


def test_a_time_that_grows_with_speed_gives_a_deceleration(tmp_path):
    rows = [ramped(speed * SPEED / 4, speed, category=2) for speed in (0.25, 0.5, 1)]
    fit = fit_published(lever(tmp_path, categories=[0]), table(tmp_path, *rows))
    assert fit.study.joints["axis"].deceleration == pytest.approx(4, rel=CLOSE)
    assert fit.study.categories == (0, 2)
    assert max(stop.model_angle / stop.angle for stop in fit.stops) < 1 + CLOSE
    assert_covered(fit)


def test_one_slow_row_is_taken_for_a_deceleration_above_it_and_a_ramp_below(tmp_path):
    fit = fit_published(lever(tmp_path, categories=[1]), table(tmp_path, ramped(0.3, 0.5)))
    rows = run(fit.study.with_values({"table.speeds": [0.25, 1]})).stops
    assert [row.time - REACTION for row in rows] == pytest.approx([0.3, 0.6], rel=CLOSE)
    assert marks(fit.study)["joints.axis.deceleration"] == "assumed"


def test_a_drive_that_lacks_torque_does_not_shorten_the_ramp_of_a_lighter_load(tmp_path):
    study = lever(tmp_path, axis={"drive_torque": inertia() * SPEED / 0.35}, categories=[1])
    fit = fit_published(study, table(tmp_path, ramped(0.3, settling=0.2)))
    assert fit.stops[0].model_angle == pytest.approx(ramped(0.35)[3])
    (empty,) = run(fit.study.with_values({"table.loads": [0]})).stops
    assert (empty.angle, empty.time) == pytest.approx(ramped(0.3, settling=0.2)[3:], rel=CLOSE)


def test_a_long_ramp_gets_the_duration_and_the_room_that_it_needs(tmp_path):
    study = lever(tmp_path, urdf=LEVER.replace('"-3" upper="3"', '"-1.5" upper="1.5"'), table=True)
    assert_covered(fit_published(study, table(tmp_path, ramped(2.0))))


def test_a_marked_figure_is_never_made_more_hopeful(tmp_path):
    axis = {"brake": {"torque": 30, **TIMING}, "ramp_time": 0.5, "settling_time": 0.4}
    study = lever(tmp_path, axis=axis, sources={"joints.*": "measured"})
    fitted = fit_published(study, table(tmp_path, braked(40), ramped(0.3))).study
    axis = fitted.joints["axis"]
    assert (axis.brake.torque, axis.ramp_time, axis.settling_time) == (30, 0.5, {0: 0.4, 1: 0.4, 2: 0.4})
    weaker = fit_published(study, table(tmp_path, braked(20))).study
    assert weaker.joints["axis"].brake.torque == pytest.approx(20, rel=CLOSE)
    assert [marks(each)["joints.axis.brake.torque"] for each in (fitted, weaker)] == [
        "measured",
        "data sheet",
    ]


def test_a_stated_direction_is_covered_though_it_is_the_better_one(tmp_path):
    path = tmp_path / "up.csv"
    path.write_text("category,joint,direction,angle [rad],time [s]\n0,axis,negative,0.18,0.2\n")
    study = lever(tmp_path, base=LEVEL_AXIS, categories=[0])
    fit = fit_published(study, path)
    (up,) = run(fit.study.with_values({"table.poses": [{"position": {}, "direction": "negative"}]})).stops
    assert up.angle == pytest.approx(0.18, rel=CLOSE) and up.angle >= 0.18


@pytest.mark.parametrize(
    ("row", "status", "advice"),
    [
        ("1,1,100,100,100,7,8", "limit", "meets its limit"),
        ("0,1,100,50,100,0.3,0.3", "no pose", "do not fold the arm to 50%"),
    ],
)
def test_a_row_that_cannot_be_covered_leaves_the_study_as_it_was(tmp_path, row, status, advice):
    path, study = table(tmp_path, braked(40)), lever(tmp_path, table=True)
    path.write_text(f"{path.read_text()}{row}\n")
    fit = fit_published(study, path)
    assert not fit.passed and fit.study is study
    assert [(stop.status, stop.covered) for stop in fit.stops] == [("rest", True), (status, False)]
    assert advice in fit.notes[0]


def test_a_joint_that_moves_no_mass_is_refused(tmp_path):
    urdf = re.sub("<inertial>.*</inertial>", "", LEVER, flags=re.S)
    study = lever(tmp_path, urdf=urdf, joints={}, payload=None)
    with pytest.raises(vtm.InputError, match="has no inertia of its own"):
        fit_published(study, table(tmp_path, braked(40)))
