"""How often the uncertainty that `identify` states holds the truth, on random rigs."""

import math
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import rlrobot
from benchmarks._common import header, random_rig, row
from benchmarks._mujoco import FLAWS, random_parts, write_log
from rlrobot.rig import Uncertainty
from rlrobot.robots.pendulum.identification.excitation import Excitation
from rlrobot.robots.pendulum.rig_files import save_rig

SIMULATED = range(2000, 2020)
EMULATED = range(5000, 5010)
MUJOCO = range(8000, 8049)
POSITION_NOISE_M, ANGLE_NOISE_RAD, NOISE_MEMORY = 0.0003, 0.003, 0.9


class Silent(rlrobot.Monitor):
    def instruct(self, message):
        pass


def simulated(rig, seed, path):
    rlrobot.record("sim", rig=rig, out=path, force=True)


def noisy(rig, seed, path):
    """Each sensor's error carries over from row to row, as a camera's or a soft belt's does."""
    simulated(rig, seed, path)
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(4))
    white = np.random.default_rng(seed).normal(size=(len(rows), 2))
    noise = lfilter([np.sqrt(1 - NOISE_MEMORY**2)], [1, -NOISE_MEMORY], white, axis=0)
    rows[:, 1:3] += noise * (POSITION_NOISE_M, ANGLE_NOISE_RAD)
    np.savetxt(path, rows, "%.10g", ",", header="time_s,position_m,angle_rad,duty", comments="")


def poleless(rig, seed, path):
    """The pole swings and pushes the cart, but is not in the log."""
    simulated(rig, seed, path)
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=(0, 1, 3))
    np.savetxt(path, rows, "%.10g", ",", header="time_s,position_m,duty", comments="")


def emulated(rig, seed, path):
    save_rig(rig, truth := path.with_suffix(".toml"))
    port = f"emu://?rig={truth}&seed={seed}"
    rlrobot.record(port, rig=rig, out=path, force=True, monitor=Silent())


def of_random_rig(make_log):
    def make(seed, path):
        make_log(rig := random_rig(seed), seed, path)
        return dict(rig.cart) | dict(rig.pole) | dict(rig.link)

    return make


def of_mujoco(choose_flaws):
    def make(seed, path):
        parts = random_parts(seed, choose_flaws(seed))
        signal = Excitation(parts.rough_rig(), 0.6, math.radians(35))
        write_log(parts, path, duty=lambda _, *sensors: signal.step(sensors)[0], seed=seed)
        return parts.truth()

    return make


KINDS = {
    "simulated": (of_random_rig(simulated), SIMULATED),
    "noisy": (of_random_rig(noisy), SIMULATED),
    "poleless": (of_random_rig(poleless), SIMULATED),
    "emulated": (of_random_rig(emulated), EMULATED),
    "MuJoCo, sound": (of_mujoco(lambda seed: ()), MUJOCO),
    "MuJoCo, one flaw": (of_mujoco(lambda seed: [[*FLAWS][seed % len(FLAWS)]]), MUJOCO),
    "MuJoCo, every flaw": (of_mujoco(lambda seed: FLAWS), MUJOCO),
}


def trials(make_log, seeds):
    """For each figure: whether its interval held the truth, and the interval's half-width."""
    results = {name: [] for name in Uncertainty.model_fields}
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            truth = make_log(seed, path := Path(folder) / "run.csv")
            try:
                found = rlrobot.identify(path, rig="reference")
            except rlrobot.BadInput:
                continue
        for name, (value, spread) in found.estimates.items():
            results[name].append((abs(value - truth[name]) <= spread, spread))
    return results


def cell(results):
    return f"{results[:, 0].mean():.0%} (±{np.median(results[:, 1]):.2g})" if len(results) else ""


def main():
    header("Logs of 8 s", *Uncertainty.model_fields, "All", "Undetermined")
    for name, (make_log, seeds) in KINDS.items():
        results = [*map(np.array, trials(make_log, seeds).values())]
        every = np.concatenate([at for at in results if len(at)])
        missing = sum(len(seeds) - len(at) for at in results if len(at))
        row(f"{len(seeds)} {name}", *map(cell, results), f"{every[:, 0].mean():.1%}", missing)
