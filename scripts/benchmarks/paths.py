"""What each kind of work costs for the UR10, in units of one MuJoCo rollout of its category 0 stop."""

import time
from functools import partial

import numpy as np

import vtm_bullet as vtm
from vtm_bullet._estop.cell.gauge import Gauge
from vtm_bullet._estop.search.space import Space
from vtm_bullet._estop.search.trials import Trials
from vtm_bullet._estop.spread import Sharing
from vtm_bullet._estop.stops.program import ProgramStops
from vtm_bullet._estop.study.arm import StudiedArm

from . import peers, plugin, ur10
from .measuring import fastest, report

ZONES = {
    "floor": {"type": "plane", "point": (0, 0, -0.3), "normal": (0, 0, 1)},
    "machine": {"type": "box", "center": (0.2, 1.6, 0.3), "size": (0.8, 0.5, 1.2)},
    "lamp": {"type": "sphere", "center": (1.1, -0.2, 1.3), "radius": 0.15},
}
HERE, THERE = [-0.6, -1.1, 1.4, -1.8, -1.5, 0.0], [1.2, -0.8, 0.9, -1.5, -1.3, 1.0]


def study(**keys):
    """Return the benchmark's arm as a study. With no ramp time, its drives' torques set each ramp."""
    scenario = ur10.scenario()
    joints = {
        name: {
            "rotor_inertia": rotor,
            "speed": speed,
            "brake": {"torque": torque, "delay": delay, "rise": ur10.RISE},
        }
        for name, rotor, speed, torque, delay in zip(
            scenario.model.joints, ur10.ROTORS, ur10.SPEEDS, ur10.TORQUES, ur10.DELAYS, strict=True
        )
    }
    given = {
        "payload": scenario.payload,
        "reaction_time": 0.02,
        "joints": joints,
        "accept": {"ramp": "A benchmark."},
    }
    return vtm.Study(scenario.model, **given | keys)


def search(category, count):
    """Return a call that runs so many samples of a search, with their ramps and all their figures."""
    vary = {
        "payload.mass": [0, 10],
        "joints.*.brake.torque": ["80 %", "120 %"],
        "reaction_time": [0.01, 0.02],
    }
    own = study(categories=[category], table=False, search={"vary": vary})
    trials = Trials(Space(StudiedArm(own), own.search), category)
    assert trials.compiled
    return partial(trials.run, np.random.default_rng(0).random((count, len(trials.space.free)))), count


def program(categories, trips):
    """Return a call that stops a program all along, with its ramps and its clearances, and how often it does."""
    moves = [{"to": HERE, "acceleration": 4.0}, *[{"to": THERE}, {"to": HERE}] * trips]
    keys = {"moves": moves, "keep_out": ZONES, "tool_radius": 0.1, "failed_brakes": "skip"}
    own = study(categories=categories, table=False, ramp_time=0.2, program=keys)
    gauge = Gauge(StudiedArm(own))

    def call(spread=ProgramStops.tried):
        stops = ProgramStops.of(gauge, own.program)
        stops.spread = spread
        stops.cover(stops.cases())
        assert all(row.clearance > 0 for row in stops.rows)
        return len(stops.rows)

    return call, call()


def latencies(call, Q, V):
    """Return the wall-clock time of each call [s]."""
    found = []
    for q, v in zip(Q, V, strict=True):
        start = time.perf_counter()
        call(q, v)
        found.append(time.perf_counter() - start)
    return np.array(found)


def run(options):
    few, some, many, rounds, trips = (4, 16, 64, 1, 1) if options.quick else (200, 1000, 8192, 5, 3)
    scenario, (Q, V) = ur10.scenario(), ur10.starts(many)
    sweep = partial(vtm.sweep, scenario, workers=1, progress=False)
    stops = sweep(positions=Q, velocities=V, specialize=True)
    rested = np.flatnonzero(stops.status == "rest")[:some]
    Qs, Vs = Q[rested], V[rested]
    rollout = partial(peers.mujoco_stops(scenario, 1e-3, tuned=False), Qs, Vs, stops.stop_time[rested])
    predictor = vtm.StopPredictor(study(limits={"distance": 0.3}))
    driven = vtm.StopPredictor(study(limits={"distance": 0.3}, ramp_time=0.6), category=1)
    work = {
        "A category 1 stop in a search, ramp included": (*search(1, many // 4), 0.25),
        "A category 2 stop in a search, ramp included": (*search(2, many // 4), 0.25),
        "A category 0 stop in a search": (*search(0, many), None),
        "A stop along a program, with zones: category 0": (*program([0], trips), 2),
        "The same in category 1": (*program([1], trips), 2),
        "A stop on the general path": (
            partial(sweep, positions=Qs[:few], velocities=Vs[:few], specialize=False),
            few,
            2,
        ),
        "reset and one step": (plugin.reset_and_step(few), few, 0.6),
        "One stop predicted on its own": (partial(latencies, predictor.predict, Qs, Vs), len(Qs), 0.35),
        "A category 0 stop in a batch": (
            partial(sweep, positions=Q, velocities=V, specialize=True),
            many,
            0.02,
        ),
    }
    unit, *costs = fastest([rollout, *(call for call, _, _ in work.values())], rounds, time.process_time)
    unit /= len(rested)
    report("The unit: one MuJoCo rollout", unit * 1e6, "µs")
    for (what, (_, count, target)), cost in zip(work.items(), costs, strict=True):
        report(what, cost / count / unit, "units", at_most=target)
    # A control loop's states: a swing that takes 2 s, sampled at 1 kHz.
    turn = np.pi * np.arange(2 * some)[:, None] / 1000
    loop = (
        HERE + np.subtract(THERE, HERE) * (1 - np.cos(turn)) / 2,
        np.subtract(THERE, HERE) * np.pi * np.sin(turn) / 2,
    )
    for what, call, states in (
        ("predict, random states", predictor.predict, (Qs, Vs)),
        ("speed_limit, in a loop", predictor.speed_limit, loop),
        ("speed_limit, random states", predictor.speed_limit, (Qs, Vs)),
        ("Category 1: predict, random states", driven.predict, (Qs, Vs)),
        ("Category 1: speed_limit, in a loop", driven.speed_limit, loop),
    ):
        median, slow = np.percentile(latencies(call, *states), (50, 99))
        report(f"{what}: median", median * 1e6, "µs")
        report(f"{what}: 99th percentile", slow * 1e6, "µs")
    if not options.quick:
        (short, _), (long, _) = program([0, 1], 1), program([0, 1], 10)
        first, second = fastest([short, long], 3, time.process_time)
        report("A program ten times as long", second / first, "times", at_most=12)
        longer, count = program([0, 1], 80)
        one, shared = fastest([longer, partial(longer, Sharing(None))], 1)
        report(f"A program of {count:,} stops: all cores against one", one / shared, "times")
