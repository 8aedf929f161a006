"""From the parts of a random cart behind emu:// to 60 s of balance, at the first try."""

import math
import tempfile
import time
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import tomlkit

import rlrobot
from benchmarks._builds import built, random_build
from benchmarks._common import header, random_rig, row
from benchmarks._emulated import Notes, Scope, Witnessed
from rlrobot.emulator.protocol_emu import Serial
from rlrobot.robots.pendulum.rig_files import save_rig

SEEDS = range(5000, 5040)
BACKLASH_M, PIVOT_DEG = (0.0003, 0.001), (0.3, 1.5)
PAUSE_S = 0.02  # Between two readings, the host computes while the board's time passes anyway.


def parts_of(truth):
    """All that the host is told: what a data sheet gives, and with few switches a tape."""
    cart, pole = {"counts_per_m": truth.cart.counts_per_m}, {"sensor": truth.pole.sensor}
    if truth.board.switches < 2:
        cart["travel_m"] = round(truth.cart.travel_m, 2)
    if truth.pole.sensor == "quadrature":
        pole["counts_per_rev"] = truth.pole.counts_per_rev
    board = truth.board.model_dump(exclude_none=True)
    return tomlkit.dumps({"cart": cart, "pole": pole, "board": board})


def combination(seed, folder):
    """The true rig, its port and its parts file."""
    random = Random(seed)
    truth = built(random_rig(seed), random_build(random))
    save_rig(truth, folder / "truth.toml")
    (folder / "parts.toml").write_text(parts_of(truth))
    flips = [part for part in ("motor", "cart", "pole", "switches") if random.random() < 0.5]
    port = (
        f"emu://?rig={folder / 'truth.toml'}&seed={seed}&flip={','.join(flips)}"
        f"&backlash_m={random.uniform(*BACKLASH_M):.5f}"
        f"&pivot_deg={random.uniform(*PIVOT_DEG):.2f}"
    )
    return truth, port, folder / "parts.toml"


class Stopwatch(Notes):
    """From the first motion to the request to lift. The emulated clock stands while the host
    computes, so that time is added."""

    def __init__(self):
        super().__init__()
        self.scope, self.board_s, self.host_s = None, math.nan, 0.0
        self._moved_s = self._read_s = None

    def setup(self, port, **options):
        plug, read = Serial.open, Serial.read

        def opening(cable):
            plug(cable)
            self.scope = Scope(cable.world)

        def reading(cable, size=1):
            if self._moved_s is not None and math.isnan(self.board_s):
                pause_s = time.process_time() - self._read_s
                self.host_s += pause_s if pause_s > PAUSE_S else 0.0
            data = read(cable, size)
            if self._moved_s is None and cable.world.duty:
                self._moved_s = next(moment.time_s for moment in self.scope if moment.duty)
            self._read_s = time.process_time()
            return data

        with patch.multiple(Serial, open=opening, read=reading):
            return rlrobot.setup(port, monitor=self, **options)

    def instruct(self, message):
        super().instruct(message)
        if message.startswith("Lift the pole") and math.isnan(self.board_s):
            self.board_s = self.scope.world.time_s - self._moved_s


def main(seeds=SEEDS):
    header("Seed", "Build", "Travel (m)", "Board (s)", "Host (s)", "To the lift (s)", "Outcome")
    times, balanced = [], 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            truth, port, parts = combination(seed, Path(folder))
            watch = Stopwatch()
            done = watch.setup(port, rig=parts, out=Path(folder, "results"))
        run, seconds = done.deployment, (watch.board_s, watch.host_s, watch.board_s + watch.host_s)
        stayed_up = run and Witnessed(run, watch.scope, watch.said).stayed_up
        balanced += bool(stayed_up and run.attempts == 1)
        times.append(seconds)
        outcome = done.fault or f"{'balanced' if stayed_up else 'swayed'}, try {run.attempts}"
        cells = (f"{each:.1f}" for each in seconds)
        row(seed, truth.build, f"{truth.cart.travel_m:.2f}", *cells, outcome.splitlines()[0])
    for name, of in ("Median", np.nanmedian), ("Most", np.nanmax):
        row(name, "", "", *(f"{each:.1f}" for each in of(times, axis=0)), "")
    print(f"\n{balanced} of {len(seeds)} balanced for 60 s at the first try.")
