"""Learning steps a second on `classic`, for one learner and for sweeps, beside the peers."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import rlrobot
from benchmarks import _peers
from benchmarks._common import header, row, run_command
from rlrobot.training.experiment import Experiment
from rlrobot.training.simulated import InSimulator
from rlrobot.training.trainer import Trainer

JAX_PYTHON = os.environ.get("JAX_PYTHON", sys.executable)  # gymnax needs an older Gymnasium.
ROUNDS = 7
GYMNASIUM_STEPS = 50_000
SEEDS = 256
JAX_STEPS = 50_000  # Its cost a step is constant, so a shorter run gives the same rate.
LEARNED_LENGTH = 60  # Random pushes last 22 steps.
USUAL_SEEDS, USUAL_STEPS = 10, 200_000


@contextmanager
def on_cores(count):
    """This thread, and the threads and processes that it starts, keep to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def command(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        finished = run_command(*arguments, "--out", f"{folder}/out", "--json")
    if finished.status:
        sys.exit(f"rlrobot {arguments[0]} failed with status {finished.status}.")
    return finished


def time_of(peer):
    if peer["late_length"] < LEARNED_LENGTH:
        sys.exit(f"A peer has not learned: {peer}")
    return peer["seconds"]


class TimedSimulator(InSimulator):
    """Counts the CPU time of learning, without that of validation."""

    seconds = 0.0

    def run(self, budget):
        began = time.process_time()
        episodes = super().run(budget)
        self.seconds += time.process_time() - began
        return episodes


def learning_rate(algo, seed):
    practice = TimedSimulator(Trainer(Experiment.of("classic", {"algo": algo, "seed": seed})))
    practice.compile()
    practice.seconds = 0.0
    practice.train()
    return practice.trainer.steps / practice.seconds


def one_learner():
    """Peer and learners take turns, so that a change in the machine's speed meets them all."""
    rates = {}
    for seed in range(ROUNDS):
        seconds = time_of(_peers.gymnasium_loop(GYMNASIUM_STEPS, seed))
        rates.setdefault("Gymnasium", []).append(GYMNASIUM_STEPS / seconds)
        for algo in ("q-learning", "td-lambda"):
            rates.setdefault(f"`{algo}`", []).append(learning_rate(algo, seed))

    header("One learner, the learning loop", "Million steps a second", "Times Gymnasium")
    peer = statistics.median(rates["Gymnasium"])
    for name, each in rates.items():
        rate = statistics.median(each)
        row(name, f"{rate / 1e6:.3g}", f"{rate / peer:.0f}")


def sweep_in_python(steps, cores):
    rlrobot.compare("classic", "q-learning", seeds=SEEDS, steps=steps, jobs=cores)


def sweep_by_command(steps, cores):
    options = "--algo", "q-learning", "--seeds", SEEDS, "--steps", steps, "--jobs", cores
    command("compare", "classic", *options)


def timed(sweep, steps, cores):
    """CPU seconds and wall seconds."""
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    with on_cores(cores):
        sweep(steps, cores)
    return sum(os.times()[:4]) - cpu, time.perf_counter() - wall


def sweeps():
    """JAX is timed once compiled, learning alone. `compare` is timed whole: it also judges each
    table, and the command starts Python and writes the report."""
    with on_cores(1):
        arguments = [JAX_PYTHON, "-m", "benchmarks._peers", str(JAX_STEPS), str(SEEDS)]
        printed = subprocess.check_output(arguments, env=os.environ | {"JAX_PLATFORMS": "cpu"})
    peer = JAX_STEPS * SEEDS / time_of(json.loads(printed))

    header(f"{SEEDS} seeds, one core", "Million steps a second", "Times JAX")
    row("JAX with gymnax", f"{peer / 1e6:.3g}", 1)
    for name, sweep, steps in (
        ("`compare` in Python, 1 million steps each", sweep_in_python, 1_000_000),
        ("`compare` as a command, 3 million steps each", sweep_by_command, 3_000_000),
    ):
        rate = SEEDS * steps / timed(sweep, steps, 1)[0]
        row(name, f"{rate / 1e6:.3g}", f"{rate / peer:.1f}")


def second_core():
    one, two = (timed(sweep_in_python, 1_000_000, cores)[1] for cores in (1, 2))
    print(f"On two cores `compare` is {one / two:.2f} times as fast as on one.")


def ceiling():
    """What a second core gives to two processes that share nothing. Cores may be hyperthreads."""

    def rate(seed):
        options = "--algo", "q-learning", "--steps", 60_000_000, "--seed", seed
        result = command("train", "classic", *options).result
        return result["steps"] / result["learn_seconds"]

    with ThreadPoolExecutor(2) as pool:
        gains = [sum(pool.map(rate, (0, 1))) / rate(0) for _ in range(3)]
    gain = statistics.median(gains)
    print(f"Two separate `train` commands together learn {gain:.2f} times as fast as one.")


def growth():
    header("`compare`, whole command", "Runs", "Seconds", "Megabytes")
    learners = "--algo", "q-learning", "--algo", "td-lambda", "--steps", USUAL_STEPS
    for name, options in (
        ("usual", ("--seeds", USUAL_SEEDS)),
        ("ten times the seeds", ("--seeds", 10 * USUAL_SEEDS)),
        ("ten times the grid", ("--grid", f"gamma={[n / 100 for n in range(90, 100)]}")),
    ):
        finished = command("compare", "classic", *learners, *options)
        row(name, finished.result["runs"], f"{finished.seconds:.1f}", f"{finished.megabytes:.0f}")


def main():
    one_learner()
    print()
    sweeps()
    print()
    second_core()
    ceiling()
    print()
    growth()
