"""Recovers the force that acted during one of PyBullet's steps:  f = M (v1 − v0) / h + bias(q0, v0)."""

from __future__ import annotations

from .dynamics import body_axes, mass_times
from .forces import place
from .kernel import kernel
from .layout import Work
from .steppers import NOW
from .vectors import add, cross, rotate, sub


@kernel
def place_like(bullet: Work, s: Work) -> None:
    """Run the dynamics of the tree in `bullet` at the present state of `s`."""
    for i in range(2 * s.columns + 1):
        bullet.Y[NOW, i] = s.Y[NOW, i]
    place(bullet, NOW)


@kernel
def recover(bullet: Work, s: Work, h: float) -> bool:
    """Fill `s.external_force`, and return whether it differs from the last step's by more than rounding.

    `bullet` holds the tree as PyBullet has it, `bullet.outcome` the velocity after its step (of the base's
    centre of mass, as PyBullet gives it), and `bullet.external_force` the force that we applied there ourselves.
    """
    place_like(bullet, s)
    a, v = bullet.a, bullet.v
    for i in range(s.first, s.columns):
        a[i] = (bullet.outcome[i] - v[i]) / h
    lever = rotate(body_axes(bullet, 0), (s.external_point[0], s.external_point[1], s.external_point[2]))
    if s.first == 0:
        w, alpha = (v[3], v[4], v[5]), (a[3], a[4], a[5])
        swing = cross(w, lever)
        shift = add(cross(alpha, lever), cross(w, swing))
        for k in range(3):
            a[k] -= swing[k] / h + shift[k]

    size = 0.0
    for i in range(s.first, s.columns):
        bullet.force[i] = mass_times(bullet, a, i) + bullet.bias[i] - bullet.external_force[i]
        size = max(size, abs(bullet.bias[i]) + abs(bullet.force[i]) + abs(mass_times(bullet, v, i)))
    if s.first == 0:
        f = bullet.force
        f[3], f[4], f[5] = sub((f[3], f[4], f[5]), cross(lever, (f[0], f[1], f[2])))
    changed = False
    for i in range(s.first, s.columns):
        changed = changed or not abs(bullet.force[i] - s.external_force[i]) <= 1e-10 * size
        s.external_force[i] = bullet.force[i]
    s.force_changed = True
    return changed
