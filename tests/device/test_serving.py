"""`rig serve` and `scripts/emulated-rig` as processes in real time, where even the longest lease can run out."""

import contextlib
import json
import signal
import subprocess
import sys

import pytest
import serial
from device.builds import ROOT, need_avr_tools
from device.host import Host

from vtm_bullet._rig import protocol as wire
from vtm_bullet._rig.protocol import EdgeKind, Fault, Outcome

MOCK = [sys.executable, "-m", "vtm_bullet", "rig", "serve"]
# -S hides every installed package: the script must work on a fresh clone.
EMULATED = [sys.executable, "-S", ROOT / "scripts" / "emulated-rig"]


class PortHost(Host):
    """The test host, on a served port."""

    def __init__(self, port):
        self.port = port
        super().__init__(bench=None)

    def wait(self, seconds, data=b""):
        self.port.write(data)
        frames = []
        while data and not frames:
            byte = self.port.read(1)
            assert byte, "no reply"
            frames = self.parser.feed(byte)
        return [frame.message for frame in frames]


@pytest.fixture(params=[MOCK, EMULATED], ids=["mock", "emulated"])
def command(request):
    if request.param is EMULATED:
        need_avr_tools()
    return request.param


@contextlib.contextmanager
def served(command, *options, cwd):
    """Yield the process, a host on its port, and a function that reads its next line as (state, released)."""
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True, cwd=cwd) as process:

        def next_line():
            line = json.loads(process.stdout.readline())
            assert list(line) == ["time", "state", "released"]
            return line["state"], line["released"]

        try:
            with serial.Serial(process.stdout.readline().rstrip("\n"), wire.BAUD, timeout=30) as port:
                assert next_line() == ("disarmed", [])
                # Like a real board, the emulated one hears nothing in its first moments.
                port.timeout = 0.2
                host = PortHost(port)
                while not port.read(1):
                    port.write(host.frame(wire.Hello()))
                port.timeout = 30
                port.write(host.frame(wire.Count()))
                while not any(isinstance(f.message, wire.Counters) for f in host.parser.feed(port.read(1))):
                    pass
                yield process, host, next_line
        finally:
            process.terminate()


@pytest.mark.realtime
def test_lines_delays_and_the_button(command, tmp_path):
    options = "--opening-delay", "0.03,0.045", "--closing-delay", "0.015"
    with served(command, *options, cwd=tmp_path) as (process, host, next_line):
        host.arm(lease_ms=1000, feedback=0b111)
        while host.status.sensed & 0b111 != 0b101:
            assert host.plan(0b101) is Outcome.OK
        process.send_signal(signal.SIGUSR1)
        assert [next_line() for _ in range(3)] == [("armed", []), ("armed", [0, 2]), ("fault", [])]
        while host.query().sensed:
            assert host.status.fault is Fault.ESTOP
        times = {edge[1:]: edge.time for edge in host.edges()}
        for moved, output, channel, delay in (
            (EdgeKind.SENSED_RELEASED, EdgeKind.RELEASED, 0, 30_000),
            (EdgeKind.SENSED_RELEASED, EdgeKind.RELEASED, 2, 45_000),
            (EdgeKind.SENSED_APPLIED, EdgeKind.APPLIED, 2, 15_000),
        ):
            assert wire.elapsed(times[moved, 1 << channel], times[output, 0b101]) == pytest.approx(
                delay, abs=1000
            )
        assert host.clear() is Outcome.ESTOP_OPEN
        process.send_signal(signal.SIGUSR2)
        while host.clear() is Outcome.ESTOP_OPEN:
            pass
        assert next_line() == ("disarmed", [])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.realtime
def test_two_at_once_and_a_timed_press(command, tmp_path):
    with (
        served(command, cwd=tmp_path) as (_, other, _),
        served(command, "--estop-after", "0.05", cwd=tmp_path) as (_, host, next_line),
    ):
        host.arm(lease_ms=1000)
        assert [next_line(), next_line()] == [("armed", []), ("fault", [])]
        assert (host.query().fault, other.query().fault) == (Fault.ESTOP, Fault.NONE)


def test_a_reader_that_leaves_ends_the_emulator_quietly():
    need_avr_tools()
    with subprocess.Popen(EMULATED, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read() and process.wait() == 0


@pytest.mark.parametrize("delay", ["40 ms", "-1", "nan", "0.1," * 16 + "0.1"])
def test_a_bad_delay_is_named(delay):
    done = subprocess.run([*MOCK, f"--closing-delay={delay}"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--closing-delay" in done.stderr and "Traceback" not in done.stderr
