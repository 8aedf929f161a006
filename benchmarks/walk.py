"""How far, how fast and how surely the walker walks under default settings."""

from dataclasses import replace

import numpy as np

import rlrobot
from benchmarks._common import LEARNERS, header, row

SEEDS = range(100, 105)
EPISODES, SECONDS = 200, 250.0  # Long enough for 100 m uphill.
CONDITIONS = {
    "Level": {},
    "2° up": {"slope_deg": -2},
    "1° up": {"slope_deg": -1},
    "1.5° down": {"slope_deg": 1.5},
    "3° down": {"slope_deg": 3},
    "1 cm steps": {"roughness_m": 0.01},
    "Steps, 3° down": {"roughness_m": 0.01, "slope_deg": 3},
    "Steps, 2° up": {"roughness_m": 0.01, "slope_deg": -2},
    "Standstill": {"start": "standstill"},
    "4 N s pushes": {"push_n_s": 4},
}
ONE_GROUND = {"vary_uphill_deg": 0, "vary_downhill_deg": 0, "vary_roughness": 0}


class UnlearnedGait:
    """Always drive the ankle, and swing the free leg until it is about to be well ahead."""

    AHEAD_RAD = 0.37  # The best of those tried on level ground.

    def __init__(self, task):
        self.period_s, self._motors = task.period_s, task.walker.motors

    def reset(self):
        pass

    def step(self, sensors, ticks=1):
        is_ahead = sensors[1] + self.period_s * sensors[3] < -self.AHEAD_RAD
        return self._motors.hip_n_m * (-1 if is_ahead else 1), self._motors.ankle_n_m


def judge(controller, seed=0, **conditions):
    """The share of episodes that get past 100 m, and the summary."""
    result = rlrobot.evaluate(
        controller, episodes=EPISODES, seconds=SECONDS, seed=1000 + seed, **conditions
    )
    return (result.log["distance_m"] >= 100).mean(), result.summary


def report(name, controllers, **task):
    cells = []
    for conditions in CONDITIONS.values():
        shares = [judge(each, at, **task, **conditions)[0] for at, each in enumerate(controllers)]
        worst = f" ({min(shares):.0%})" if len(shares) > 1 else ""
        cells.append(f"{np.median(shares):.0%}{worst}")
    row(name, *cells)


def learners():
    """Return a default policy."""
    header("Walks 100 m", *CONDITIONS)
    policies = {}
    for algo in LEARNERS:
        seeds = SEEDS if algo == "td-lambda" else SEEDS[:1]
        policies[algo] = [rlrobot.train("walk", algo=algo, seed=seed).policy for seed in seeds]
        report(algo, policies[algo])
    report("trained on level ground", [rlrobot.train("walk", seed=SEEDS[0], **ONE_GROUND).policy])
    policy = policies["td-lambda"][0]
    report("unlearned rule", [UnlearnedGait(policy.task())], task=policy.task())
    weights = np.random.default_rng(0).random(policy.stages[0].weights.shape)
    report("random table", [replace(policy, stages=(policy.stages[0]._replace(weights=weights),))])
    return policy


def climbing(policy):
    """Why steps on a climb are too much. Work is over weight x distance, as is a slope's sine.

    In a step that turns the standing leg by an angle, the hip turns by twice that.
    """
    ground = CONDITIONS["Steps, 2° up"]
    walker, smooth = policy.rig, judge(policy, **CONDITIONS["2° up"])[1]
    motors, body = walker.motors, walker.body
    most = (motors.ankle_n_m + 2 * motors.hip_n_m) / (body.mass_kg * 9.81 * body.leg_m)
    used, rise = smooth["cost_of_transport"], ground["roughness_m"] / smooth["step_length_m"]
    specialist = rlrobot.train("walk", seed=SEEDS[0], **ground, **ONE_GROUND).policy
    print(
        f"With one swing a step, the motors give at most {most:.3f} of weight x distance. "
        f"A smooth climb of 2° takes {used:.3f}, and a step up adds {rise:.3f}. "
        f"Trained on that ground alone, {judge(specialist)[0]:.0%} walk 100 m."
    )


def main():
    policy = learners()
    print()
    climbing(policy)
    level = judge(policy)[1]
    print(
        f"\nLevel: {level['speed_m_s']:.2f} m/s, steps of {level['step_length_m']:.2f} m, "
        f"a cost of transport of {level['cost_of_transport']:.3f}."
    )
    desktop = rlrobot.train("walk", rig="desktop").evaluation.summary
    print(f"desktop: {desktop['success_rate']:.1%} success at {desktop['speed_m_s']:.2f} m/s.")
