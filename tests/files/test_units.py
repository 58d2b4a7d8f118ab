import pytest
from scipy import constants

from vtm_bullet._common.errors import FieldError
from vtm_bullet._formats import units


@pytest.mark.parametrize(
    ("dimension", "expected", "spellings"),
    [
        (
            units.TIME,
            0.04,
            ["0.04", "4e-2", ".04 s", "40ms", "40 MS", "40 msec", "40000 µs", "+0.04 Seconds"],
        ),
        (units.TIME, 90, ["1.5 min", "90.", "9E1", "90\xa0s"]),
        (units.ANGLE, -30 * constants.degree, ["-30 deg", "−30°", "-30 º", "-30 Degrees", "-30DEG"]),
        (units.ANGULAR_SPEED, constants.pi, ["30 rpm", "30 RPM", "180 °/s", "180 deg / sec", "0.5 rev/s"]),
        (units.ANGULAR_ACCELERATION, constants.pi, ["180 deg/s^2", "180 °/s²", "180 deg/s**2", "30 rpm/s"]),
        (units.TORQUE, 900, ["900 Nm", "900 N·m", "900 N m", "900 n*m", "900 N.m", "0.9 kNm", "9e5 mNm"]),
        (units.INERTIA, 0.5, ["0.5 kg m^2", "0.5 kg·m²", "0.5 kgm2", "5000 kg cm^2", "5e6 g cm^2"]),
        (units.LENGTH, constants.foot, ["1 ft", "12 in", "304.8 mm", "30.48 CM", "0.3048 metres"]),
        (units.MASS, constants.pound, ["1 lb", "453.59237 g"]),
        (units.BANDWIDTH, 2 * constants.pi, ["1 Hz"]),
        (units.FRACTION, 0.66, ["0.66", "66%", "66 percent"]),
    ],
)
def test_spellings_of_one_quantity_agree(dimension, expected, spellings):
    for text in spellings:
        assert units.quantity(text, dimension) == pytest.approx(expected, rel=1e-15), text


def test_milliseconds_are_the_same_float_as_seconds():
    # Otherwise "9 ms" and "0.009" would be two instants, and two commands could swap.
    assert all(units.quantity(f"{k} ms", units.TIME) == float(f"{k}e-3") for k in range(2000))


@pytest.mark.parametrize(
    ("text", "dimension", "message"),
    [
        ("5 MNm", units.TORQUE, "not known"),
        ("5 nm", units.LENGTH, "a torque"),
        ("5 deg/s", units.ANGLE, "an angular speed"),
        ("5 degres", units.ANGLE, 'Did you mean "deg"'),
        ("5 -", units.FRACTION, "not a finite number"),
        ("1 000", units.TIME, "not a finite number"),
        ("1_000", units.TIME, "not a finite number"),
        ("1/240", units.TIME, "not a finite number"),
        ("0x10", units.TIME, "not known"),
        ("1e308 h", units.TIME, "too large"),
    ],
)
def test_what_could_be_misread_is_refused(text, dimension, message):
    with pytest.raises(FieldError, match=message):
        units.quantity(text, dimension)
