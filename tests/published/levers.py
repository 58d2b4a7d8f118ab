"""Tables for the lever of the stop tests, from closed forms."""

from pathlib import Path

from estop.cases import inertia

TABLES = Path(__file__).with_name("tables")
HEADER = "category,joint,load [%],extension [%],speed [%],angle [rad],time [s]\n"
# The lever's speed, reaction time, and its brake's delay and rise.
SPEED, REACTION, DELAY, RISE = 2.0, 0.0171, 0.0313, 0.0207


def braked(torque, speed=1.0, load=1.0, settling=0.0):
    """Return the row of a category-0 stop about the vertical, whose torque rises evenly."""
    v, a = speed * SPEED, torque / inertia(load)
    left = v - a * RISE / 2
    angle = v * (REACTION + DELAY + RISE) - a * RISE**2 / 6 + left**2 / (2 * a)
    return 0, load, speed, angle, REACTION + DELAY + RISE + left / a + settling


def ramped(ramp, speed=1.0, load=1.0, settling=0.0, category=1):
    """Return the row of a driven stop."""
    return category, load, speed, speed * SPEED * (REACTION + ramp / 2), REACTION + ramp + settling


def table(folder, *rows):
    lines = (
        f"{c},1,{100 * load:g},100,{100 * speed:g},{angle},{time}\n" for c, load, speed, angle, time in rows
    )
    (folder / "table.csv").write_text(HEADER + "".join(lines))
    return folder / "table.csv"
