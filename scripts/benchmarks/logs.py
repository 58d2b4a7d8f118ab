"""Reading a long log, against numpy.loadtxt on the numbers alone. Each runs in a Python of its own."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from .measuring import report

ROOT = Path(__file__).resolve().parents[2]
JOINTS = [f"joint{k}" for k in range(1, 7)]
# ru_maxrss is in bytes on macOS, and elsewhere in kB.
MEASURED = """
import resource, sys, time
{setup}
wall, cpu = time.perf_counter(), time.process_time()
{call}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
print(time.perf_counter() - wall, time.process_time() - cpu, peak, rows)
"""
OURS = MEASURED.format(
    setup="import vtm_bullet as vtm; from vtm_bullet._estop.calibration.logs import read_log; "
    "study = vtm.Study.load('arm_stopping_table')",
    call="rows = len(read_log(sys.argv[1], study, {}).time)",
)
PEER = MEASURED.format(
    setup="import numpy as np; columns = [int(k) for k in sys.argv[3:]]",
    call="rows = len(np.loadtxt(sys.argv[1], delimiter=sys.argv[2], skiprows=1, usecols=columns))",
)


def run(options):
    size = 1e6 if options.quick else 126e6
    layouts = {
        "RTDE": (_rtde, " ", [0, *range(31, 37), 121]),
        "rostopic": (_rostopic, ",", [2, *range(10, 16)]),
    }
    for name, (layout, delimiter, columns) in layouts.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.csv")
            with path.open("w", newline="") as file:
                for cells in layout():
                    file.write(delimiter.join(map(str, cells)) + "\r\n")
                    if file.tell() >= size:
                        break
            wall, cpu, peak, rows = _measured(OURS, path)
            peer = _measured(PEER, path, delimiter, *columns)
        if rows != peer[3]:
            raise SystemExit(f"{name}: we read {rows:.0f} rows, and numpy.loadtxt {peer[3]:.0f}")
        print(f"{name}: {size / 1e6:g} MB, {rows:,.0f} rows")
        report("  by the wall clock", wall, "s", at_most=10)
        report("  CPU time", cpu, "s")
        report("  peak memory of the process", peak, "MB", at_most=600)
        report("  numpy.loadtxt of the same columns, CPU time", peer[1], "s")
        report("  its peak memory", peer[2], "MB")


def _motion():
    """Yield the number, positions and velocities of each sample at 500 Hz."""
    for k in range(sys.maxsize):
        phase = 0.002 * k + np.arange(6)
        yield k, (0.5 * np.sin(phase)).tolist(), (0.5 * np.cos(phase)).tolist()


def _rtde():
    fields = [
        "target_q",
        "target_qd",
        "target_qdd",
        "target_current",
        "target_moment",
        "actual_q",
        "actual_qd",
    ]
    fields += [f"other_{k}" for k in range(13)]
    yield ["timestamp", *(f"{field}_{k}" for field in fields for k in range(6)), "safety_status"]
    for k, q, v in _motion():
        yield [round(5120 + 0.002 * k, 3), *q, *v * 4, *q, *v * 8, *[0.0] * 36, 1]


def _rostopic():
    lists = [f"field.{word}{k}" for word in ("name", "position", "velocity", "effort") for k in range(6)]
    yield ["%time", "field.header.seq", "field.header.stamp", "field.header.frame_id", *lists]
    for k, q, v in _motion():
        stamp = 1_700_000_000 * 10**9 + 2_000_000 * k
        yield [stamp + 400_000, k, stamp, "", *JOINTS, *q, *v, *v]


def _measured(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True)
    return [float(word) for word in done.stdout.split()[-4:]]
