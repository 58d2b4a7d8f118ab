"""What a controller's safety state says about a stop. Codes are UR's; libfranka's modes are put after them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...._common.values import Array
from ...._formats.table_file import Column, CsvTable
from ...._formats.units import FRACTION
from .numbered import is_franka
from .samples import Mask

NORMAL, RECOVERY, FRANKA = 1, 4, 100
# Only a violation and a fault cut the power at once. UR's emergency stops are of category 1.
BRAKED = (8, 9)
NAMES = {
    3: "protective stop",
    **dict.fromkeys((5, 12, 16, 18, 19, 22), "safeguard stop"),
    **dict.fromkeys((6, 7, 15, 20), "emergency stop"),
    **dict.fromkeys((13, 14), "enabling device's stop"),
    FRANKA + 4: "reflex",
    FRANKA + 5: "user stop",
}
_FRANKA_STOPS = {"4": 4, "reflex": 4, "5": 5, "userstopped": 5}
# The code that each bit of safety_status_bits stands for. A later one wins, so the driven stops come last.
_BITS = {8: 8, 9: 9, 7: 7, 2: 3, 4: 5, 5: 6, 6: 7}


def is_stop(codes: Array) -> Mask:
    """Return whether each code is a stop. In normal, reduced and recovery mode the drives move the arm."""
    return np.asarray((codes >= 3) & (codes != RECOVERY))


def described(code: int) -> str:
    """Return a stop's code in words."""
    source = f"libfranka's mode {code - FRANKA}" if code - FRANKA in (4, 5) else f"UR safety code {code}"
    return f"{NAMES[code]}, {source}" if code in NAMES else source


def code_column(table: CsvTable) -> Column | None:
    """Return the column of the safety state, also under its ROS topic."""
    for name in ("safety_status", "safety_mode", "safety_status_bits"):
        if found := table.find(name):
            return found
    ends = ("/safety_mode/mode", "/safety_status/status")
    found = next((each for each in table.columns if each.name.endswith(ends)), None)
    return found or (table.find("robot_mode", "state.robot_mode") if is_franka(table) else None)


def codes_in(table: CsvTable, column: Column) -> Array:
    """Return (N,) the code of each row, or NaN."""
    if column.name.lower().endswith("robot_mode"):
        modes = (
            cell.lower().removeprefix("k").replace(" ", "").removesuffix(".0") for cell in table.texts(column)
        )
        return np.array(
            [FRANKA + _FRANKA_STOPS[m] if m in _FRANKA_STOPS else NORMAL if m else np.nan for m in modes]
        )
    codes = table.numbers(replace(column, unit=""), FRACTION, gaps=True)
    if column.name.lower().endswith("bits"):
        bits, codes = codes, 0 * codes + NORMAL
        for bit, code in _BITS.items():
            codes[bits // 2**bit % 2 == 1] = code
    return codes
