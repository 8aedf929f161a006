"""From an unknown cart behind emu:// to 60 s of balance, at the first try."""

import tempfile
import time
from pathlib import Path

import numpy as np

import rlrobot
from benchmarks._common import header, random_rig, row
from benchmarks.uncertainty import Silent
from rlrobot import Rig
from rlrobot.robots.pendulum.rig_files import save_rig

SEEDS = range(4000, 4020)
FLIPS = ("", "motor", "cart", "pole", "motor,cart,pole")


def encoders_of(truth):
    """All that the host is told. The rest is the reference rig's, less its motor's heat limit."""
    tables = rlrobot.load_rig().model_dump()
    tables["cart"] |= {"counts_per_m": truth.cart.counts_per_m, "max_load": None}
    tables["pole"] |= {"counts_per_rev": truth.pole.counts_per_rev}
    return Rig.checked(tables, "the encoders' figures")


def commission(seed, folder):
    """Whether it balanced, and the seconds of calibration, homing, fitting and training."""
    truth, monitor = random_rig(seed), Silent()
    save_rig(truth, folder / "truth.toml")
    port = f"emu://?rig={folder / 'truth.toml'}&seed={seed}&flip={FLIPS[seed % len(FLIPS)]}"
    rough, log, fitted = folder / "rough.toml", folder / "run.csv", folder / "cart.toml"

    calibration = rlrobot.calibrate(port, rig=encoders_of(truth), out=rough, monitor=monitor)
    recording = rlrobot.record(port, rig=rough, seconds=8, out=log, monitor=monitor)
    if recording.fault:
        raise rlrobot.DeviceFault(recording.fault)
    started = time.process_time()
    rlrobot.identify(log, out=fitted)
    identified = time.process_time()
    policy = rlrobot.train("balance", rig=fitted).policy
    trained = time.process_time()
    run = rlrobot.deploy(policy, port, seconds=60, monitor=monitor)
    seconds = (
        calibration.seconds,
        recording.homing_seconds,
        identified - started,
        trained - identified,
    )
    return run, seconds


def main():
    steps = ("Calibration (s)", "Homing (s)", "identify (CPU s)", "train (CPU s)")
    header("Rig", "Travel (m)", *steps, "Outcome")
    times, balanced = [], 0
    for seed in SEEDS:
        travel = f"{random_rig(seed).cart.travel_m:.2f}"
        with tempfile.TemporaryDirectory() as folder:
            try:
                run, seconds = commission(seed, Path(folder))
            except rlrobot.RlrobotError as error:
                row(seed, travel, *[""] * len(steps), error)
                continue
        times.append(seconds)
        balanced += run.outcome == "completed" and run.attempts == 1
        outcome = f"{run.fault or run.outcome}, {run.balanced_seconds:.1f} s, try {run.attempts}"
        row(seed, travel, *(f"{each:.1f}" for each in seconds), outcome)
    row("Median", "", *(f"{each:.1f}" for each in np.median(times, axis=0)), "")
    row("Most", "", *(f"{each:.1f}" for each in np.max(times, axis=0)), "")
    print(f"\n{balanced} of {len(SEEDS)} balanced for 60 s at the first try.")
