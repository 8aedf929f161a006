"""Swinging up and holding for 60 s: 500 episodes for each of 5 seeds, and through emu://."""

import time
from statistics import median

import rlrobot
from benchmarks._common import BUNDLED_RIGS, header, row
from benchmarks._unlearned import rule_policy

SEEDS = range(5)


def main():
    results = "Success", "Worst seed", "Swing", "End of travel", "emu://", "Training"
    header("Rig", *results, "LQR", "Unlearned rule")
    for rig in BUNDLED_RIGS:
        summaries, seconds, emulated = [], [], 0
        for seed in SEEDS:
            started = time.process_time()
            policy = rlrobot.train("swing-up", rig=rig, seed=seed).policy
            seconds.append(time.process_time() - started)
            summaries.append(rlrobot.evaluate(policy, episodes=500, seed=1000 + seed).summary)
            run = rlrobot.deploy(policy, f"emu://?rig={rig}&seed={seed}", monitor=Quiet())
            emulated += run.outcome == "completed" and run.balanced_seconds >= 45
        rates, swings, crashes = (
            [summary[key] for summary in summaries]
            for key in ("success_rate", "median_swing_s", "end_of_travel_rate")
        )
        row(
            rig,
            f"{median(rates):.1%}",
            f"{min(rates):.1%}",
            f"{median(swings):.1f} s",
            f"{sum(crashes) / len(crashes):.2%}",
            f"{emulated} of {len(SEEDS)}",
            f"{median(seconds):.1f} s",
            *(f"{from_hanging(each, policy):.0%}" for each in (rlrobot.lqr(rig), rule_policy(rig))),
        )


def from_hanging(controller, policy):
    return rlrobot.evaluate(controller, task=policy.task(), episodes=100).success_rate


class Quiet(rlrobot.Monitor):
    def instruct(self, message):
        pass
