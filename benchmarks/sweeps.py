"""Sweeps of short runs, the textbook's figures, and planning with gamma near 1."""

import os
import tempfile
import time

import rlrobot
from benchmarks._common import header, row, run_command
from examples import textbook_figures as figures

WALK = {"lambda": [0, 0.4, 0.8, 0.9, 1], "alpha": [0.1, 0.2, 0.4, 0.8]}
SWEEPS = {
    "random walk, 10 episodes": (
        "world",
        {"grid": WALK, "policy": "random", "episodes": 10, **figures.RANDOM_WALK},
    ),
    "`grid4x3`, 100 episodes": ("grid4x3", {"algo": "q-learning", "episodes": 100, "seeds": 1000}),
    "`cliff`, 100 episodes": ("cliff", {"algo": "sarsa", "episodes": 100, "seeds": 1000}),
    "`gait`, 2,000 steps": ("gait", {"algo": "q-lambda", "steps": 2000, "seeds": 1000}),
    "`classic`, 5,000 steps": ("classic", {"algo": "q-learning", "steps": 5000, "seeds": 1000}),
}


def cpu_seconds(work, *arguments, **keywords):
    """With those of any command that it runs."""
    began = sum(os.times()[2:4]) + time.process_time()
    result = work(*arguments, **keywords)
    return result, f"{sum(os.times()[2:4]) + time.process_time() - began:.2f}"


def main() -> None:
    header("`compare` in Python", "Runs", "CPU seconds")
    for name, (task, settings) in SWEEPS.items():
        rlrobot.compare(task, **settings | {"seeds": 20})  # Loads its code.
        result, seconds = cpu_seconds(rlrobot.compare, task, **settings)
        row(name, f"{result.runs:,}", seconds)

    print()
    header("Whole", "CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        for command in (
            f"compare grid4x3 --algo q-learning --set episodes=100 --seeds 1000 --out {folder}",
            "solve gait --gamma 0.999999999",
            "solve gait --gamma 0.999999999 --method policy-iteration",
        ):
            row(f"`{command.split(' --out')[0]}`", cpu_seconds(run_command, *command.split())[1])
    experiments = figures.random_walk, figures.windy_gridworld, figures.cliff, figures.dyna_maze
    row("the four figures", cpu_seconds(lambda: [each() for each in experiments])[1])
