"""A boom's stop, known in closed form, gives the same brake from every writer, and none if the drives made it."""

import numpy as np
import pytest
from motion import writers as w

import vtm_bullet as vtm
from vtm_bullet._estop.calibration.logs import read_log
from vtm_bullet._estop.calibration.recorded import find_stops
from vtm_bullet._scenario.bundled import FOLDER

T = 0.004 * np.arange(300)
ON = T > 0.402


@pytest.fixture
def boom(tmp_path):
    """2 kg m² about an upright axis, with a brake that the study takes for 20 Nm."""
    (tmp_path / "boom.urdf").write_text(
        '<robot name="boom"><link name="post"/><link name="boom"><inertial><mass value="5"/>'
        '<inertia ixx="1" iyy="1" izz="1.67" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        '<joint name="swing" type="continuous"><parent link="post"/><child link="boom"/><axis xyz="0 0 1"/>'
        '<limit effort="100" velocity="2"/></joint></robot>'
    )
    joints = {"swing": {"rotor_inertia": 0.33, "brake": {"torque": 20, "delay": 0.03, "rise": 0.01}}}
    model = vtm.Model.from_urdf(tmp_path / "boom.urdf")
    return vtm.Study(model, reaction_time=0.02, tool_point=(1, 0, 0), joints=joints)


def angles(speed=1.8, torque=16):
    u = np.clip(T - 0.462, 0, 2 * speed / torque)
    return (speed * (np.minimum(T, 0.462) + u) - torque * u**2 / 4).round(7)


def states(q):
    return [(at, ["swing"], [a], []) for at, a in zip(T.tolist(), q.tolist(), strict=True)]


def saved(tmp_path, rows, name="log.csv"):
    (tmp_path / name).write_text(rows if isinstance(rows, str) else w.lines(rows))
    return tmp_path / name


def coded(tmp_path, code, speed=1.8, torque=30, title="safety_status"):
    rows = zip(T, angles(speed, torque), np.where(ON, code, 1), strict=True)
    return saved(tmp_path, [["timestamp", "swing", title], *rows], f"{code}.csv")


def torque(fit):
    return next(each.value for each in fit.estimates if each.key.endswith("torque"))


def test_an_export_of_two_topics_keeps_the_signals_own_times(boom, tmp_path):
    rows = [
        row
        for t, q, on in zip(1.7e9 + T, angles(), ON, strict=True)
        for row in ((f"{t:.6f}", "", q), (f"{t + 3e-4:.6f}", int(on), ""))
    ]
    path = saved(tmp_path, [["__time", "/button/data", "/joint_states/swing/position"], *rows])
    (stop,) = find_stops(read_log(path, boom, {"signal": "/button/data"}))
    assert stop.signal == pytest.approx((0.4003, 0.4043), abs=1e-6)
    assert torque(vtm.fit(boom, path, columns={"signal": "/button/data"})) == pytest.approx(16, rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        w.ros_2_csv(states(angles())),
        "sec,nanosec,frame_id,name,swing,velocity,effort\n" + w.ros_2_csv(states(angles())),
        w.lines(
            [
                ["time_sec", "time_nsec", "swing"],
                *((*divmod(w.ns(t), 10**9), q) for t, q in zip(T, angles(), strict=True)),
            ]
        ),
        w.lines([["time", "swing"], *zip(T, (angles() + 5.5) % (2 * np.pi), strict=True)]),
    ],
    ids=["echo", "headed echo", "split stamp", "wrapped"],
)
def test_split_stamps_and_wraps_give_the_clean_log(boom, tmp_path, text):
    log = read_log(saved(tmp_path, text), boom, {})
    assert log.time == pytest.approx(T, abs=1e-6)
    assert log.position[:, 0] - log.position[0, 0] == pytest.approx(angles(), abs=1e-12)


def test_stamps_cut_to_twelve_digits_give_way_to_the_arrival(boom, tmp_path):
    rows = ((f"{t:.6f}", f"{t:.12g}", q) for t, q in zip(1.7e9 + T, angles(), strict=True))
    log = read_log(saved(tmp_path, [["time", "/js/header/stamp", "/js/swing/position"], *rows]), boom, {})
    assert log.time == pytest.approx(T, abs=1e-6)
    assert "too few digits" in log.notes[0]


def test_a_bag_gives_its_signal_and_its_safety_states(boom, tmp_path):
    topics = {
        "/joint_states": ("JointState", states(angles())),
        "/button": ("Bool", [(0, False), (0.402, True)]),
    }
    fit = vtm.fit(boom, w.bag(tmp_path / "a.mcap", topics), columns={"signal": "/button"})
    assert torque(fit) == pytest.approx(16, rel=0.01)
    assert fit.stops[0].signal
    topics["/ur/safety_mode"] = ("SafetyMode", [(0, 1), (0.402, 7)])
    with pytest.raises(vtm.InputError, match="emergency stop, UR safety code 7"):
        vtm.fit(boom, w.bag(tmp_path / "b.bag", topics))


@pytest.mark.parametrize("code", [3, 5, 6, 7, 12, 13, 23])
def test_driven_stops_alone_calibrate_nothing(boom, tmp_path, code):
    with pytest.raises(
        vtm.InputError, match=rf"no stop can calibrate a brake.*code {code}\).*category 1 or 2"
    ):
        vtm.fit(boom, coded(tmp_path, code))


def test_the_mark_counts_beside_another_signal_and_as_bits(boom, tmp_path):
    rows = zip(T, angles(), ON, np.where(ON, 2**10 + 2**4, 1), strict=True)
    with pytest.raises(vtm.InputError, match="safeguard stop"):
        vtm.fit(boom, saved(tmp_path, [["time", "swing", "signal", "safety_status_bits"], *rows]))


def test_driven_stops_are_left_out_and_give_their_ramp(boom, tmp_path):
    fit = vtm.fit(boom, [coded(tmp_path, 5, speed=1.5), coded(tmp_path, 9, torque=16)])
    assert (len(fit.stops), torque(fit)) == (1, pytest.approx(16, rel=0.01))
    (note,) = (note for note in fit.notes if "safeguard stop" in note)
    # 1.5 rad/s at 15 rad/s², found to two samples at each end.
    assert float(note.split("up to ")[1].split()[0]) == pytest.approx(100, abs=16)


def test_a_plan_or_a_set_point_is_no_recorded_stop(tmp_path):
    arm, (t, q, v) = vtm.Study.load("arm_stopping_table"), w.move()
    plan = w.echo(w.trajectory(w.states(arm.model.joints, t, q, v)))
    for text, message in (
        (plan, "planned trajectory"),
        (w.rtde(t, q, v).replace("actual", "x"), "no column"),
    ):
        with pytest.raises(vtm.InputError, match=message):
            vtm.fit(arm, saved(tmp_path, text))


@pytest.mark.parametrize(("before", "after", "step"), [(0, 1000, 0.008), (9000, 9000, 0.008), (0, 3000, 1)])
def test_idle_stretches_change_no_stop(tmp_path, before, after, step):
    arm, source = vtm.Study.load("arm_stopping_table"), FOLDER / "arm_recorded_stops.csv"
    rows = np.loadtxt(source, delimiter=",", skiprows=2)
    lead, tail = np.tile(rows[0], (before, 1)), np.tile(rows[-1], (after, 1))
    lead[:, 0] -= 9 + step * np.arange(before, 0, -1)
    tail[:, 0] += step * np.arange(1, after + 1)
    path = saved(tmp_path, [["time", *arm.model.joints, "signal"], *np.vstack([lead, rows, tail]).tolist()])
    clean, idle = (find_stops(read_log(each, arm, {})) for each in (source, path))
    assert [(stop.start - before, stop.rest - before) for stop in idle] == [(s.start, s.rest) for s in clean]
    assert idle[0].noise == pytest.approx(clean[0].noise, rel=0.01)
