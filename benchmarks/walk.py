"""How far, how fast and how surely the walker walks under default settings."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import rlrobot
from benchmarks._common import LEARNERS, header, row, run_command

SEEDS = range(10)
EPISODES = 200
PUSHES_N_S = (2, 4, 6)
SLOPES_DEG = (-2, -1, 1, 2, 3)


def judge(policy, seed, **conditions):
    """The share of episodes that get past 100 m, and the summary."""
    result = rlrobot.evaluate(policy, episodes=EPISODES, seed=1000 + seed, **conditions)
    return (result.log["distance_m"] >= 100).mean(), result.summary


def spread(shares):
    return f"{np.median(shares):.1%} ({min(shares):.1%})"


def learners():
    header("Learner", "100 m", "From standstill", "Speed (m/s)", "Step (m)", "Cost of transport")
    for algo in LEARNERS:
        policies = [rlrobot.train("walk", algo=algo, seed=seed).policy for seed in SEEDS]
        shares, summaries = zip(*map(judge, policies, SEEDS), strict=True)
        standing = [
            judge(*each, start="standstill")[0] for each in zip(policies, SEEDS, strict=True)
        ]
        speeds, steps, costs = (
            [summary[name] for summary in summaries]
            for name in ("speed_m_s", "step_length_m", "cost_of_transport")
        )
        speed = f"{np.median(speeds):.2f} ({min(speeds):.2f})"
        step, cost = f"{np.median(steps):.2f}", f"{np.median(costs):.3f}"
        row(algo, spread(shares), spread(standing), speed, step, cost)


def hardships(policy):
    conditions = {f"push {push} N s": {"push_n_s": push} for push in PUSHES_N_S}
    conditions |= {f"slope {slope:+}°": {"slope_deg": slope} for slope in SLOPES_DEG}
    header(*conditions)
    row(*(f"{judge(policy, 0, **each)[1]['success_rate']:.0%}" for each in conditions.values()))


def random_tables(policy):
    distances = []
    for seed in SEEDS:
        weights = np.random.default_rng(seed).random(policy.stages[0].weights.shape)
        random = replace(policy, stages=(policy.stages[0]._replace(weights=weights),))
        distances.extend(rlrobot.evaluate(random, seed=seed).log["distance_m"])
    print(
        f"Random tables: a median of {np.median(distances):.1f} m, {max(distances):.1f} m at most."
    )


def commands():
    header("Learner", "Whole command (s)", "Learning (s)", "Memory (MB)")
    with tempfile.TemporaryDirectory() as folder:
        for algo in LEARNERS:
            run_command("train", "walk", "--algo", algo, "--steps", 1, "--out", Path(folder, algo))
            done = run_command(
                "train", "walk", "--algo", algo, "--out", Path(folder, algo), "--json"
            )
            learning = done.result["learn_seconds"]
            row(algo, f"{done.seconds:.1f}", f"{learning:.1f}", f"{done.megabytes:.0f}")


def main():
    commands()  # First: a child's peak memory counts what this process holds.
    print()
    learners()
    print()
    policy = rlrobot.train("walk").policy
    hardships(policy)
    print()
    random_tables(policy)
    desktop = rlrobot.train("walk", rig="desktop").evaluation.summary
    print(f"\ndesktop: {desktop['success_rate']:.1%} success at {desktop['speed_m_s']:.2f} m/s.")
