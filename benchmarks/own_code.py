"""A user's own code: steps a second of CPU time, once compiled, and what a reward changes."""

import time
from functools import partial
from pathlib import Path

import rlrobot
from benchmarks._common import header, row
from rlrobot.usercode import referent

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = range(1, 4)


def example(name):
    return referent(f"{EXAMPLES}/own_{name}")


class Plain(example("learner.py:Cautious")):
    def update(self, step):
        super().update(step)


def trained(task, steps, **settings):
    return rlrobot.train(task, steps=steps, **settings).steps


def judged(controller, steps):
    return rlrobot.evaluate(controller, episodes=1 + steps // 3000).log.steps


def main() -> None:
    ball, hover = example("robot.py:BALL"), example("robot.py:hover")
    uncompiled = rlrobot.DeviceTask("hover", **ball | {"compiled": False})
    runs = {
        "The ball, compiled": (partial(trained, hover), 30_000_000),
        "The ball, not compiled": (partial(trained, uncompiled), 100_000),
        "A kernel learner on the compiled ball": (
            partial(trained, hover, algo=example("learner.py:Cautious")),
            30_000_000,
        ),
        "The same in plain Python": (partial(trained, hover, algo=Plain), 200_000),
        "`balance` with a reward": (partial(trained, example("reward.py:aside")), 2_000_000),
        "Judging a Python controller": (partial(judged, example("controller.py:Pd")()), 1_500_000),
    }
    header("Run", "Million steps a second")
    for name, (run, steps) in runs.items():
        run(10)
        started = time.process_time()
        row(name, f"{run(steps) / (time.process_time() - started) / 1e6:.3g}")

    print()
    header("Reward of `walk`", "Success", "Speed (m/s)", "Cost of transport")
    for name in ("walk", "brisk", "frugal"):
        task = name if name == "walk" else example(f"reward.py:{name}")
        results = [rlrobot.train(task, seed=seed).evaluation.summary for seed in SEEDS]
        keys = "success_rate", "speed_m_s", "cost_of_transport"
        row(name, *(f"{sum(each[key] for each in results) / len(SEEDS):.3f}" for key in keys))
