"""A policy on the emulated Uno: with no host, its cycles, and its actions against the host's."""

import tempfile
from pathlib import Path

import numpy as np

import rlrobot
from benchmarks._common import BUNDLED_RIGS, header, row
from benchmarks._replay import by_the_host, on_the_avr
from benchmarks._standalone import Standalone
from rlrobot.emulator.chip import HZ
from rlrobot.link.build import program_bytes
from rlrobot.robots.pendulum.hardware.c_export import header_of
from rlrobot.robots.pendulum.hardware.flashing import firmware_with

STANDING_S = 600.0
SWING_S = 15.0
MISSED_SHARE = 0.03
KNOCKED_RUNS, KNOCKED_S = 2, 20.0


def main():
    header(
        *("Rig", "Policy", "Program", "Up after", "Then stood", "Cycles: median, most"),
        *("Duties unlike the host's", "Replayed", "Missed ticks", "Wraps", "Unlike the host"),
    )
    for rig in BUNDLED_RIGS:
        measure(rlrobot.train("swing-up", rig=rig).policy)
    measure(rlrobot.train("balance").policy)


def measure(policy):
    built_in, rig = header_of(policy), policy.rig
    firmware = firmware_with(built_in)
    long = alone(firmware, f"rig={rig.name}", SWING_S + STANDING_S)
    knocked = [
        alone(firmware, f"rig={rig.name}&seed={1 + seed}&knock_s=8", KNOCKED_S)
        for seed in range(KNOCKED_RUNS)
    ]
    runs = [long, *knocked]
    end_s = max(moment.time_s for moment in long.scope if moment.cue)
    up_s = max(long.upright_since_s, long.world.clock_start_s)
    cycles = np.concatenate([run.cycles for run in runs])

    # A status has the duty that answered the one before it, unless a guard has cut that.
    recorded = [run.readings for run in runs]
    unlike = 0
    for run, readings in zip(runs, recorded, strict=True):
        applied = np.array([status.duty for status in run.played[1:]])
        unlike += np.sum(applied != by_the_host(policy, readings)[1][:-1])

    readings = np.concatenate([with_gaps(readings, seed) for seed, readings in enumerate(recorded)])
    with tempfile.TemporaryDirectory() as folder:
        answers = on_the_avr(built_in, readings, Path(folder))
    features, duties = by_the_host(policy, readings)
    differing = (answers["duty"] != duties) | (answers["features"] != features).any(axis=1)
    turns = -readings["angle"] // rig.pole.counts_per_rev
    row(
        rig.name,
        policy.task_name,
        f"{program_bytes(firmware):,} B",
        f"{up_s - long.world.clock_start_s:.1f} s",
        f"{end_s - up_s:.0f} s",
        f"{np.median(cycles):,.0f}, {cycles.max():,} ({cycles.max() / HZ * 1000:.2f} ms)",
        f"{unlike} of {sum(map(len, recorded)) - len(runs):,}",
        f"{len(readings):,}",
        f"{np.sum(readings['ticks'] > 1):,}",
        np.sum((np.diff(turns) != 0) & (readings["ticks"][1:] > 0)),
        differing.sum(),
    )


def alone(firmware, keys, seconds):
    with Standalone(firmware, f"{keys}&start_s=1") as cart:
        cart.await_takeover()
        cart.run(seconds, until=lambda: not cart.playing)
    return cart


def with_gaps(readings, seed):
    """The board misses no tick of its own, so some are taken out: mostly one, up to 12 in a row."""
    random, kept = np.random.default_rng(seed), [0]
    while kept[-1] < len(readings):
        missed = random.choice([1, 1, 1, 1, 2, 2, 7, 12]) if random.random() < MISSED_SHARE else 0
        kept.append(kept[-1] + 1 + missed)
    readings = readings[kept[:-1]]
    readings["ticks"][1:] = np.diff(kept[:-1])
    return readings
