"""The fields on which kernels work, each declared once with its type, shape and unit.

Units are those of a revolute joint; a prismatic one has metres and newtons. Vectors are in world axes and
about the origin of their own tree's root, unless a comment says otherwise.
"""

from __future__ import annotations

from functools import cache
from typing import Annotated, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from .._common.values import Array
from .joint_laws import LAW_PARAMETERS, JointLaws

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Flags = NDArray[np.uint8]

# After the array's type come the type of an entry and the shape, in which a word is a workspace's size.
Triple = Annotated[Array, float, 3]
PerBody = Annotated[Array, float, "bodies"]
BodyVectors = Annotated[Array, float, "bodies", 3]
PerColumn = Annotated[Array, float, "columns"]  # A joint's values go by its column of v.
ColumnFlags = Annotated[Indices, int, "columns"]  # 0 or 1, since numba's records hold no arrays of bool.
ColumnMask = Annotated[Flags, np.uint8, "columns"]  # The same, for those that Python views as a `Mask`.
PerRow = Annotated[Array, float, "rows"]
RowIndices = Annotated[Indices, int, "rows"]
RowFlags = RowIndices
RowVectors = Annotated[Array, float, "rows", 3]
RowTable = Annotated[Array, float, "rows", "columns"]
Square = Annotated[Array, float, "columns", "columns"]
PerBrake = Annotated[Array, float, "brakes"]
PerWatch = Annotated[Array, float, "watches"]
RootIndices = Annotated[Indices, int, "roots"]
SwitchIndices = Annotated[Indices, int, "switches"]
PerSwitch = Annotated[Array, float, "switches"]
PerPush = Annotated[Array, float, "pushes"]
PerPoint = Annotated[Array, float, "columns", "points"]


class TreeWork:
    """What `dynamics.py` and `rows.py` need. Run as Python, its numbers may also be arrays or symbols."""

    bodies: int
    roots: int
    positions: int  # the length of q
    columns: int  # of v, the main base's six included
    first: int  # the first column that can move: 0 if the main base floats, else 6
    joints_end: int  # the column after the last joint's
    gravity: Triple  # [m/s²]

    root_body: RootIndices
    root_q: RootIndices  # where its pose starts in q
    root_v: RootIndices  # and its twist in v; -1 if it is fixed
    root_origin: Annotated[Array, float, "roots", 3]  # in the world [m]
    root: Annotated[Indices, int, "bodies"]  # each body's
    band: Annotated[Indices, int, "columns"]  # before this column, a row of M is zero

    parent: Annotated[Indices, int, "bodies"]
    prismatic: Annotated[Indices, int, "bodies"]
    mount: BodyVectors  # the body's origin at q = 0, in its parent's frame [m]
    mount_x: BodyVectors  # and its three axes there
    mount_y: BodyVectors
    mount_z: BodyVectors
    mass: PerBody  # [kg]
    center: BodyVectors  # of mass, in the body's frame [m]
    moments: BodyVectors  # xx, yy and zz about that centre, in the body's axes [kg·m²]
    products: BodyVectors  # yz, xz and xy [kg·m²]
    rotor: PerBody  # inertia added to the body's joint [kg·m²]

    origin: BodyVectors  # [m]
    x_axis: BodyVectors
    y_axis: BodyVectors
    z_axis: BodyVectors
    slide: BodyVectors  # the joint's screw: velocity per unit of its speed [m]
    turn: BodyVectors  # and angular velocity
    linear: BodyVectors  # the body's twist [m/s]
    angular: BodyVectors  # [rad/s]
    linear_drift: BodyVectors  # that twist's rate when a = 0 [m/s²]
    angular_drift: BodyVectors  # [rad/s²]

    sum_mass: PerBody  # of the body and all that it carries [kg]
    sum_lever: BodyVectors  # mass times centre [kg·m]
    sum_moments: BodyVectors  # [kg·m²]
    sum_products: BodyVectors  # [kg·m²]
    sum_force: BodyVectors  # what their motion at a = 0 and their weight need [N]
    sum_torque: BodyVectors  # [N·m]
    bias: PerColumn  # [N·m]
    M: Square  # the lower triangle [kg·m²]

    row_column: RowIndices  # of a `JointRow`'s joint; 0 for a `BodyRow`
    row_leader: RowIndices  # the column of the joint that it follows, or 0
    row_ratio: PerRow
    row_body: RowIndices  # This and the next seven are the members of a `BodyRow`.
    row_other: RowIndices
    row_point: RowVectors  # [m]
    row_reach: RowVectors  # [m]
    row_linear: RowVectors
    row_angular: RowVectors
    row_turns: RowIndices
    row_holonomic: RowFlags
    row_force: RowVectors  # the wrench on that body for a multiplier of 1
    row_torque: RowVectors  # [m]
    drift: PerRow  # in J a + drift = 0 [m/s², or rad/s²]
    J: RowTable


class Work(TreeWork, JointLaws):
    """All that the integrator needs."""

    time: float  # [s]
    step: float  # between samples [s]
    substep: float  # the next one to try [s]
    tolerance: float  # the error allowed in a substep [rad]
    rest_since: float  # [s]; -1 while something moves
    rest_speed: float  # below which nothing moves [rad/s]
    rest_acceleration: float  # [rad/s²]
    evaluated: bool  # whether M, J and a belong to the present state
    force_changed: bool  # whether `external_force` has changed since then
    loops: bool  # whether an ideal row does more than lock one joint
    balanced: bool  # whether any joint has a balancer
    damped: bool  # whether any joint has damping
    stiff: bool  # whether that damping is treated implicitly
    Y: Annotated[Array, float, "states", "state"]  # states and their rates: see `forces.py` and `steppers.py`
    q: Annotated[Array, float, "positions"]  # at the last evaluation [rad]
    v: PerColumn  # [rad/s]
    a: PerColumn  # [rad/s²]
    sample: Annotated[Array, float, "sample"]  # see `integrator._sample`
    peak: PerColumn  # the greatest torque so far [N·m]

    steps: int  # that have ended. See `striding.py`.
    last_step: int  # that a stride may take
    until_rest: bool  # whether it ends at rest, if nothing more is due
    tries: int  # of substeps, since it began
    keep_every: int  # so many steps' sample; 0 for none
    sample_width: int
    kept: int  # how much of `samples` it has filled
    samples: Annotated[Array, float, "samples"]

    force: PerColumn  # all but that of the rows [N·m]
    external_force: PerColumn  # what acted in PyBullet [N·m]
    external_point: Annotated[Array, float, "roots", 3]  # where it acts on a floating root, in its frame [m]
    outcome: PerColumn  # a velocity handed in: that after PyBullet's step, or one to move along [rad/s]
    reaction: PerColumn  # of brakes, friction, locks and limits [N·m]
    capacity: PerColumn  # the most that brakes and friction give [N·m]
    direction: PerColumn  # of slip: ±1, or 0 where nothing rubs or the joint is held
    stuck: ColumnFlags  # whether the holding torque counts, and not the sliding one
    stop_below: PerColumn  # what the lower limit can carry: infinity where it is touched, else 0 [N·m]
    stop_above: PerColumn  # [N·m]

    lower: PerColumn  # the joint's limits [rad]. See `sticking.py`.
    upper: PerColumn
    forward: ColumnMask  # whether a ratchet lets the joint move only up
    backward: ColumnMask
    locked: ColumnMask  # by an ideal row
    tracked: ColumnMask  # by a drive
    carried_along: ColumnMask  # tracked, or bound to move with a joint that is
    rubbing: ColumnMask  # whether friction, a real brake or a ratchet acts, and no lock
    resting: ColumnMask  # whether it rubs or touches a limit, and had no speed at the last event
    held: ColumnMask  # whether a row keeps it so
    was_stuck: ColumnMask  # as the events so far have it
    turned: Annotated[Indices, int, "columns"]  # the axes for which that has just changed

    axes_end: int  # Each clutch that can slip has a column from `columns` to here, for its relative motion.
    clutch_joint: Annotated[Indices, int, "columns"]  # the column whose speed counts
    clutch_leader: Annotated[Indices, int, "columns"]  # less `clutch_ratio` times that of this one
    clutch_ratio: PerColumn

    drive: PerColumn  # [N·m]
    driven: ColumnFlags  # whether `piece` is a torque, and not a reference
    piece: Annotated[Array, float, "columns", "coefficients"]  # a polynomial in time − `piece_start`
    piece_start: PerColumn  # [s]
    bandwidth: PerColumn  # of a tracking drive [rad/s]
    speed_only: ColumnFlags  # whether that drive follows the reference's speed, and not its position
    breakaway: PerColumn  # 1 if that drive adds the torque of static friction, or else 0
    torque_limit: PerColumn  # [N·m]
    wanted: PerColumn  # what that drive would give without its limit [N·m]
    unsaturated: PerColumn  # 1 if that was within the limit at the last event, else -1

    brakes: int
    brake_column: Annotated[Indices, int, "brakes"]
    brake_torque: PerBrake  # sliding [N·m]
    brake_holding: PerBrake  # [N·m]
    brake_level: PerBrake  # how far it has closed at `brake_start`, from 0 to 1
    brake_rate: PerBrake  # how fast that rises [1/s]
    brake_start: PerBrake  # [s]
    brake_capacity: PerBrake  # at the last evaluation [N·m]
    curve_count: Annotated[Indices, int, "brakes"]  # how many `curve_lines` it has
    curve_corner: Annotated[Array, float, "brakes", "lines"]  # [rad/s]
    curve_line: Annotated[Array, float, "brakes", "lines", 2]  # intercept, and slope [s/rad]

    ideal_end: int  # The four groups of rows end here: see `forces.py`.
    tracking_start: int
    tracking_end: int
    rows: int
    anchor: RowVectors  # the point that a row holds, in the other body's frame [m]; or a joint's position
    anchor_x: RowVectors  # the attitude that it holds there
    anchor_y: RowVectors
    anchor_z: RowVectors

    switches: int  # See `loads.py`.
    row_switch: RowIndices  # whose row it is, or -1
    switch_body: SwitchIndices  # the body of the link that it acts on
    switch_point: Annotated[Array, float, "switches", 3]  # that link's origin on the body [m]
    switch_brake: SwitchIndices  # its place among the brakes, or -1
    switch_side: PerSwitch  # ±1 for a ratchet that acts, else 0
    strength: Annotated[Array, float, "switches", 2]  # the force and torque that break it [N, N·m]
    breakable: bool  # whether a switch that acts has a finite strength
    carried: Annotated[Array, float, "switches", 6]  # the part of its load that PyBullet's solver took
    load: Annotated[Array, float, "switches", 6]  # on the link: force, and torque about its origin [N, N·m]
    shared: PerRow  # the ideal rows' multipliers of least norm
    idle: Annotated[Array, float, "ideal", "ideal"]  # combinations of those rows that move nothing

    touches: int  # See `contacts.py`.
    touch: Annotated[Array, float, "touches", "touch"]
    partners: int
    partner: Annotated[Array, float, "partners", "partner"]
    contact_force: Annotated[Array, float, 1, "columns"]  # of all contacts together [N·m]
    contact_shift: PerColumn  # what the pose needs at the end of the step [rad]
    contact_error: float  # how far the solver was from an answer [m/s]
    pushes: int  # the rows of the contact problem
    push_row: Annotated[Array, float, "pushes", "width"]  # J L⁻ᵀ, within what the ideal rows allow
    push_size: PerPush  # its squared length
    push_free: PerPush  # its speed without any of these impulses, less its target [m/s]
    push_change: PerPush  # what our own motion adds to its speed meanwhile [m/s]
    push_give: PerPush  # the speed that it yields for a unit of impulse
    push_least: PerPush  # [N·s]
    push_most: PerPush
    push: PerPush  # its impulse [N·s]
    pushed: Annotated[Array, float, "width"]  # Lᵀ times the change of velocity that they make

    watches: int
    watch_index: Annotated[Indices, int, "watches"]  # the entry of the state that is watched
    watch_leader: Annotated[Indices, int, "watches"]  # less `watch_ratio` times this one
    watch_ratio: PerWatch
    watch_level: PerWatch  # its threshold, in its own unit
    watch_gain: PerWatch  # ±1 over the slack at that threshold
    guards: int
    G: Annotated[Array, float, 3, "guards"]  # see `guards.py`

    implicit: float  # the time over which the last evaluation took damping implicitly [s]
    factored: bool  # whether L belongs to that evaluation
    L: Square  # M = L Lᵀ, with its diagonal inverted
    free_column: Annotated[Indices, int, "columns"]  # those that no row holds: see `reduced.py`
    F: Square  # as L, for just those
    B: RowTable  # the rows of J L⁻ᵀ, made orthonormal
    C: RowTable  # each row's share of each of those
    rank: int  # how many there are
    basis: Annotated[Indices, int, "columns"]  # their rows
    order: RowIndices  # in which the rows were last chosen; -1 ends a group
    used: RowFlags  # whether a row is in the basis
    size: PerRow  # its squared length before that
    along: PerColumn  # Lᵀ a along each basis vector
    multiplier: PerRow  # λ [N·m, or N]
    correction: PerColumn  # the least change of q or v that meets the rows [rad, or rad/s]
    scratch: PerColumn  # holds nothing from one kernel to the next

    # See `balancer.py`. These come last, so that a robot without one keeps its memory close together.
    balancer_points: Annotated[Indices, int, "columns"]  # how many its curve has; 0 for no balancer
    balancer_position: PerPoint  # [rad]
    balancer_torque: PerPoint  # [N·m]
    balancer_energy: PerPoint  # [J]


@cache
def _declared(work: type) -> dict[str, tuple[type, tuple[str | int, ...]]]:
    hints = get_type_hints(work, include_extras=True)
    hints |= {name: PerColumn for name in LAW_PARAMETERS if name in hints}
    return {
        name: (args[1], args[2:]) if (args := get_args(hint)) else (hint, ()) for name, hint in hints.items()
    }


def layout(work: type, **sizes: int) -> dict[str, tuple[type, tuple[int, ...]]]:
    """Return each field's type of entry and its shape, for a workspace of these sizes."""
    return {
        name: (kind, tuple(sizes[each] if isinstance(each, str) else each for each in shape))
        for name, (kind, shape) in _declared(work).items()
    }
