"""The ball of examples/ball through its sketch on emu://, and how soon its fan stops."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rlrobot
from benchmarks._common import header, row
from rlrobot.devices.serial_sketch import SerialSketch
from rlrobot.emulator.chip import Upset
from rlrobot.usercode import referent

BALL = Path(__file__).parents[1] / "examples" / "ball" / "ball.py"
TASK, TUBE = f"{BALL}:lift", f"emu://?rig={BALL}:tube"
SEEDS = range(100, 110)
UPSETS = {
    "The host dies": Upset.NONE,
    "The chip hangs": Upset.HANG,
    "The same, with interrupts off": Upset.DEAF_HANG,
}


class Pd:
    """Made from the simulator's equation, with the whole range of the fan."""

    period_s = 0.05

    def reset(self):
        pass

    def step(self, sensors, ticks=1):
        return (min(max(0.4 + 1.6 * (0.5 - sensors[0]) - 0.9 * sensors[1], 0), 1),)


def error_cm(controller):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.csv"
        run = rlrobot.deploy(controller, TUBE, task=TASK, seconds=20, record=path, allow_unfit=True)
        errors = pd.read_csv(path).query("time_s > 3").height_m - 0.5
    return 100 * np.sqrt(np.mean(errors**2)) if run.outcome == "completed" else np.inf


def stopping_ms(upset):
    """From the last command's arrival, or the hang just after it, until pin 9 is low for good."""
    with SerialSketch(TUBE, referent(f"{BALL}:SPEC")) as ball:
        world, changes_s = ball.port.world, []
        ball.reset()
        world.watch = lambda: (
            bool(world.duty) != len(changes_s) % 2 and changes_s.append(world.time_s)
        )
        if upset:
            world.later(0.006, lambda: setattr(world.chip, "upset", upset))
        began_s = world.time_s + 0.006
        try:
            ball.step((0.5,))
        except rlrobot.DeviceFault:
            assert upset
        ball.port.sleep(1)
        on_s, off_s = changes_s
        return 1000 * (off_s - (began_s if upset else on_s))


def main() -> None:
    policies = (rlrobot.train(TASK, algo="q-learning", gamma=0.9, seed=seed) for seed in SEEDS)
    errors = [error_cm(each.policy) for each in policies]
    header("Controller", "RMS error (cm)")
    row(f"Q-learning, median of {len(SEEDS)} seeds", f"{np.median(errors):.1f}")
    row("The worst of them", f"{max(errors):.1f}")
    row("PD", f"{error_cm(Pd()):.1f}")
    print()
    header("Event", "Fan off after (ms)")
    for name, upset in UPSETS.items():
        row(name, f"{stopping_ms(upset):.1f}")
