"""Survival of 1,000 episodes of 60 s under default settings, on bundled and random rigs."""

import rlrobot
from benchmarks._common import BUNDLED_RIGS, LEARNERS, header, random_rig, row

SEEDS = range(10)
RANDOM_RIGS = range(1000, 1020)


def survive(rig, algo, seed):
    policy = rlrobot.train("balance", rig=rig, algo=algo, seed=seed).policy
    summary = rlrobot.evaluate(policy, episodes=1000, seconds=60, seed=1000 + seed).summary
    return summary["success_rate"], policy.options["duty"], summary["highest_motor_load"]


def report(name, algo, runs):
    rates, duties, loads = zip(*runs, strict=True)
    duty = " to ".join(map(str, sorted({min(duties), max(duties)})))
    row(
        name, algo, f"{min(rates):.1%}", f"{sum(rates) / len(rates):.2%}", duty, f"{max(loads):.3f}"
    )


def main():
    header("Rig", "Learner", "Worst", "Mean", "Duty", "Highest load")
    for algo in LEARNERS:
        for rig in BUNDLED_RIGS:
            report(rig, algo, [survive(rig, algo, seed) for seed in SEEDS])
        runs = [survive(random_rig(seed), algo, seed) for seed in RANDOM_RIGS]
        report(f"{len(runs)} random", algo, runs)
