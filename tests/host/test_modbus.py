"""The Modbus back end against a pymodbus server."""

import subprocess
import sys
from contextlib import contextmanager

import pytest
from host.benches import LOCKS, rig_file, run, swing, switching
from host.boards import WATCHDOG_REGISTER, Board, serving

import vtm_bullet as vtm
from vtm_bullet._cli.main import main

TWO = {"a": vtm.Brake("joint1"), "b": vtm.Brake("joint2")}
PLC = f"watchdog: register, register: {WATCHDOG_REGISTER}"


def described(folder, port, modbus, *, lease="1 s", deadline="10 s"):
    wire = f"feedback: true, closing_deadline: {deadline}, opening_deadline: 10 s"
    switches = f"switches: {{a: {{channel: 0, {wire}}}, b: {{channel: 1, {wire}}}}}"
    return rig_file(
        folder, f"port: {port}\nlease: {lease}\nmax_lateness: 60\nmodbus: {{{modbus}}}\n{switches}"
    )


@contextmanager
def stepping(client, folder, board, modbus, **options):
    with serving(board, flashes="flash" in modbus) as port:
        body = vtm.load_urdf("pendulum_3r", client=client)
        rig = described(folder, port, modbus, **options)
        with vtm.SwitchingController(body, TWO, client=client, rig=rig) as controller:
            controller.step()
            yield controller


def step_until_fault(controller, match):
    with pytest.raises(vtm.RigFault, match=match):
        while controller.time < 30:
            controller.step()


@pytest.mark.parametrize("modbus", [PLC, "watchdog: flash"])
def test_a_follow_run_longer_than_the_lease_sets_the_coils_in_order(tmp_path, modbus):
    board = Board(timeout=1 if modbus == PLC else 1e9)
    with serving(board, flashes=modbus != PLC) as port:
        rig = vtm.Rig(described(tmp_path, port, f"{modbus}, drive_channel: 2, estop_input: 7"), mode="follow")
        result = run(swing([(0.1, "engage", "b")], switches=TWO, duration=1.2, step=0.01), rig)
    assert board.history[-3:] == [0b111, 0b101, 0] and board.history[1] & 0b100
    ((when, *event),) = switching(result)
    assert when > 0.1 and event == ["engage", "b"]


@pytest.mark.realtime
def test_renewals_that_fill_the_bus_do_not_hide_the_button(client, tmp_path):
    with serving(board := Board(), flashes=True, delay=0.035) as port:
        text = f"port: {port}\nmodbus: {{watchdog: flash, estop_input: 7}}"
        body = vtm.load_urdf("pendulum_3r", client=client)
        with vtm.SwitchingController(body, LOCKS, client=client, rig=rig_file(tmp_path, text)) as controller:
            controller.step()
            board.button_out = False
            step_until_fault(controller, "emergency button")
    assert controller.time < 0.6 and board.history[:4] == [0, 0b1, 0b11, 0b111]


def test_flash_on_is_the_frame_that_the_board_documents(client, tmp_path):
    board = Board()
    with stepping(client, tmp_path, board, "watchdog: flash", lease="700 ms"):
        assert bytes.fromhex("01 05 02 00 00 07 8D B0") in board.heard


@pytest.mark.parametrize("modbus", [PLC, "watchdog: flash"])
def test_a_stalled_host_finds_the_coils_off_and_leaves_them_off(client, tmp_path, modbus):
    board = Board(timeout=1 if modbus == PLC else 1e9)
    with stepping(client, tmp_path, board, modbus) as controller:
        assert board.coils == 0b11
        board.terminal.time += 1.1
        assert board.coils == 0
        step_until_fault(controller, "lease ran out")
    assert board.history[-2:] == [0b11, 0] and board.history.count(0b11) == 1


@pytest.mark.parametrize(
    ("change", "match"),
    [
        ({"button_out": False}, "emergency button"),
        ({"stuck": 0b10}, r'"b" \(channel 1\).*may not hold'),
        ({"timeout": 0}, "not as it was written|moved without|did not answer"),
    ],
)
def test_the_host_trips_for_the_board(client, tmp_path, change, match):
    board = Board()
    with stepping(client, tmp_path, board, f"{PLC}, estop_input: 7", deadline="50 ms") as controller:
        vars(board).update(change)
        controller.engage("b")
        step_until_fault(controller, match)
        assert board.coils == 0


def test_a_board_that_falls_silent_is_a_fault(client, tmp_path):
    board = Board()
    with stepping(client, tmp_path, board, PLC) as controller:
        board.connected = False
        step_until_fault(controller, "does not answer|lease ran out")


def test_a_board_that_echoes_without_obeying_and_one_without_flash_are_found_out(tmp_path):
    deaf = Board()
    deaf.obeys = False
    for board, modbus, match in (
        (deaf, PLC, "not as it was written"),
        (Board(), "watchdog: flash", "refused"),
    ):
        with serving(board) as port, pytest.raises(vtm.RigFault, match=match):
            run(swing(switches=TWO), described(tmp_path, port, modbus))
        assert board.history == [0]


def test_no_timeout_must_be_asked_for(tmp_path):
    with serving(board := Board()) as port:
        with pytest.raises(vtm.InputError, match=r"rig.yaml:4:1: modbus.watchdog is missing"):
            vtm.Rig(described(tmp_path, port, "address: 1"))
        with pytest.warns(vtm.ModelWarning, match="brakes stay released"):
            run(swing(switches=TWO, duration=0.01), described(tmp_path, port, "watchdog: none"))
    assert board.history == [0, 0b11, 0]


def test_a_lease_that_the_bus_cannot_renew_is_refused(tmp_path):
    with serving(Board(), flashes=True) as port, pytest.raises(vtm.InputError, match=r"at least 0\.2 s"):
        run(swing(switches=TWO), described(tmp_path, port, "watchdog: flash", lease="100 ms"))


@pytest.mark.parametrize(("timeout", "status"), [(0.3, 0), (1e9, 3)])
def test_rig_test_finds_a_watchdog_that_was_never_set(tmp_path, capsys, timeout, status):
    with serving(board := Board(timeout=timeout)) as port:
        file = str(described(tmp_path, port, f"{PLC}, drive_channel: 2", lease="300 ms"))
        assert main(["rig", "status", file]) == 0 and board.history == [0]
        assert main(["rig", "test", file, "--yes", "--channel", "0", "--cycles", "1"]) == status
    assert max(board.history) == 0b1
    assert ("it has no timeout" in capsys.readouterr().err) == bool(status) and board.coils == 0


def test_without_pymodbus_the_extra_is_named(tmp_path):
    code = (
        "import sys; sys.modules['pymodbus'] = None; from vtm_bullet._cli.main import main; sys.exit(main())"
    )
    file = described(tmp_path, tmp_path / "ttyUSB0", PLC)
    done = subprocess.run([sys.executable, "-c", code, "rig", "status", file], capture_output=True, text=True)
    assert done.returncode == 2 and 'pip install "pymodbus==' in done.stderr
