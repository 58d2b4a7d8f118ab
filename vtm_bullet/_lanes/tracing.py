"""Symbols that record the arithmetic done on them, with constants folded and repeats shared.

A symbol stands for one number of each of several stops, so traced code cannot branch: it uses `where`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

# Adding this and taking it away again rounds to a whole number.
ROUNDER = 1.5 * 2.0**52
# π in two parts; whole multiples of the first are exact.
PI_HIGH, PI_LOW = 3.1415926218032837, 3.178650954705639e-08
# Terms of the sine's and the cosine's series that reach rounding error on [-π/2, π/2].
TERMS = 11


class Trace:
    """The operations of one piece of straight-line code, in the order in which they were made."""

    def __init__(self) -> None:
        self.symbols: dict[tuple[Any, ...], Symbol] = {}

    def record(self, operation: str, *operands: Any) -> Symbol:
        """Return the symbol for an operation on symbols and floats."""
        names = [each.name if isinstance(each, Symbol) else repr(float(each)) for each in operands]
        key = (operation, *(sorted(names) if operation in ("add", "mul") else names))
        if key not in self.symbols:
            self.symbols[key] = Symbol(self, f"%x{len(self.symbols)}", operation, operands)
        return self.symbols[key]


class Symbol:
    """A number, or the truth value that a comparison gives."""

    def __init__(self, trace: Trace, name: str, operation: str, operands: tuple[Any, ...]) -> None:
        self.trace, self.name, self.operation, self.operands = trace, name, operation, operands

    def __bool__(self) -> bool:
        raise TypeError("Traced code cannot branch on a number.")

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if _is(other, 0.0):
            return self
        if _negated(other):
            return self - other.operands[0]
        return other - self.operands[0] if _negated(self) else self.trace.record("add", self, other)

    def __sub__(self, other: Any) -> Any:
        if other is self:
            return 0.0
        if not isinstance(other, Symbol) or _negated(other):
            return self + -other
        return -(self.operands[0] + other) if _negated(self) else self.trace.record("sub", self, other)

    def __rsub__(self, other: Any) -> Any:
        return -(self + -other)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        if _is(other, 0.0):
            return 0.0
        # Signs move outwards, so that products which differ only in sign are shared.
        if _negated(self):
            return -(self.operands[0] * other)
        if _negated(other) or (not isinstance(other, Symbol) and other < 0):
            return -(self * -other)
        return self if _is(other, 1.0) else self.trace.record("mul", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        return self.trace.record("div", self, other) if isinstance(other, Symbol) else self * (1.0 / other)

    def __rtruediv__(self, other: Any) -> Any:
        return 0.0 if _is(other, 0.0) else self.trace.record("div", other, self)

    def __neg__(self) -> Any:
        return self.operands[0] if _negated(self) else self.trace.record("neg", self)

    def __abs__(self) -> Symbol:
        return self.trace.record("abs", self)

    # Every comparison with NaN is false.
    def __lt__(self, other: Any) -> Symbol:
        return self.trace.record("less", self, other)

    def __le__(self, other: Any) -> Symbol:
        return self.trace.record("at_most", self, other)

    def __gt__(self, other: Any) -> Symbol:
        return self.trace.record("less", other, self)

    def __ge__(self, other: Any) -> Symbol:
        return self.trace.record("at_most", other, self)

    def __and__(self, other: Symbol) -> Symbol:
        return self.trace.record("and", self, other)

    def __or__(self, other: Symbol) -> Symbol:
        return self.trace.record("or", self, other)

    def __invert__(self) -> Symbol:
        return self.trace.record("not", self)

    # NumPy's functions of the same names call these three.
    def sqrt(self) -> Symbol:
        return self.trace.record("sqrt", self)

    def sin(self) -> Any:
        x, sign = self._reduced()
        return sign * x * polynomial([(-1) ** k / math.factorial(2 * k + 1) for k in range(TERMS)], x * x)

    def cos(self) -> Any:
        x, sign = self._reduced()
        return sign * polynomial([(-1) ** k / math.factorial(2 * k) for k in range(TERMS)], x * x)

    def _reduced(self) -> tuple[Any, Any]:
        """Return x in [-π/2, π/2] and (-1)ᵏ, such that self = x + k π."""
        k = _rounded(self * (1.0 / math.pi))
        odd = abs(k - 2.0 * _rounded(0.5 * k))
        return self - k * PI_HIGH - k * PI_LOW, 1.0 - 2.0 * odd


def _is(value: Any, constant: float) -> bool:
    return not isinstance(value, Symbol) and value == constant


def _negated(value: Any) -> bool:
    return isinstance(value, Symbol) and value.operation == "neg"


def _rounded(x: Symbol) -> Any:
    return (x + ROUNDER) - ROUNDER


def where(condition: Symbol, yes: Any, no: Any) -> Any:
    """Return `yes` for the stops in which `condition` holds, and `no` for the others."""
    return condition.trace.record("select", condition, yes, no)


def least(*numbers: Any) -> Any:
    """Return the smallest number; a NaN counts only in the first place."""
    return reduce(lambda a, b: where(b < a, b, a), numbers)


def most(*numbers: Any) -> Any:
    """Return the largest number; a NaN counts only in the first place."""
    return reduce(lambda a, b: where(b > a, b, a), numbers)


def either(conditions: Iterable[Symbol]) -> Symbol:
    """Return whether any of the conditions holds."""
    return reduce(Symbol.__or__, conditions)


def polynomial(coefficients: Any, x: Any) -> Any:
    """Return Σ coefficients[k] xᵏ."""
    return reduce(lambda total, coefficient: total * x + coefficient, coefficients[::-1])
