"""The textbooks' learning experiments, over 100 seeds."""

import numpy as np

from benchmarks._common import header, row
from rlrobot.control.loop import control
from rlrobot.controllers import TableLaw
from rlrobot.learning.episodes import Budget
from rlrobot.learning.learners import LEARNERS, make_learner, unused_settings
from rlrobot.learning.loop import learn
from rlrobot.learning.player import Stage
from rlrobot.randomness import RandomGenerator
from rlrobot.training.experiment import Experiment
from rlrobot.worlds.gait import path_of

SEEDS = range(100)
MOST_FALLS = 2000
FEW_FALLS = {
    "discretizer": "tiles",
    "tiles": (2, 3, 4, 6),
    "exploration": "greedy",
    "traces": "replacing",
    "gamma": 0.99,
    "lambda": 0.5,
    "actor_lambda": 0.9,
}


class Run:
    """One seed of an experiment, which can be looked at between episodes."""

    def __init__(self, experiment, seed):
        self.task, settings = experiment.task, experiment.settings.model_copy(update={"seed": seed})
        self.steps, self.discretizer = settings.steps, self.task.discretizer(settings)
        self.learner = make_learner(settings, self.discretizer.size, len(self.task.actions))
        self.environment = self.task.training(RandomGenerator.seeded(seed))

    def learn(self, *budget):
        return learn(self.environment, self.discretizer, self.learner, Budget(*budget))

    def after(self, *budget):
        self.learn(*budget)
        return self.learner.action_values()


def runs(task, **settings):
    experiment = Experiment.of(task, settings)
    return (Run(experiment, seed) for seed in SEEDS)


def prediction():
    header("`grid4x4`, random policy: RMS error", "10 episodes", "100", "1,000", "Seeds under 1.0")
    for algo in "monte-carlo", "td0", "td-lambda", "passive-adp":
        errors = np.array(
            [
                [each.task.accuracy(each.after(more))["rms_error"] for more in (10, 90, 900)]
                for each in runs("grid4x4", algo=algo, policy="random")
            ]
        )
        means = (f"{error:.2f}" for error in errors.mean(axis=0))
        row(f"`{algo}`", *means, f"{np.mean(errors[:, -1] < 1):.0%}")


def exploration():
    header("`grid4x3`: seeds that lose under 0.05", "30 trials", "100", "300", "1,000")
    for algo, choice in (
        *(("adp", choice) for choice in ("optimistic", "1/t", "greedy")),
        ("bayes-adp", "greedy"),
        ("active-td", "optimistic"),
        *(("q-learning", choice) for choice in ("optimistic", "epsilon-greedy")),
    ):
        optimism = {"r_plus": 2, "n_e": 5}
        for key in unused_settings({}, {"algo": algo, "exploration": choice} | optimism):
            del optimism[key]
        losses = [
            [each.task.exact.policy_loss(each.after(more)) for more in (30, 70, 200, 700)]
            for each in runs("grid4x3", algo=algo, exploration=choice, **optimism)
        ]
        row(f"`{algo}`, {choice}", *(f"{share:.0%}" for share in np.less(losses, 0.05).mean(0)))


def cliff():
    header("`cliff`", "Reward, episodes 401 to 500", "Greedy path", "13 steps", "Never arrives")
    for algo in "q-learning", "sarsa", "expected-sarsa":
        rewards, paths = [], []
        for each in runs("cliff", algo=algo, epsilon=0.1, alpha=0.5):
            rewards.append(each.learn(500)["reward"][400:].mean())
            table = Stage.everywhere(each.discretizer, each.after(0), each.task.actions)
            greedy = control(
                each.task.trial(RandomGenerator.seeded(0), 100),
                TableLaw.of(each.task.observer(), (table,)),
                Budget(1),
            )
            paths.append(greedy.steps if greedy["success"][0] else np.inf)
        shares = (f"{np.mean(np.equal(paths, steps)):.0%}" for steps in (13, np.inf))
        row(f"`{algo}`", f"{np.mean(rewards):.1f}", f"{np.median(paths):.0f} steps", *shares)


def defaults():
    def finds(each):
        table = each.after(each.steps // 4, each.steps, each.steps)
        if each.task.name == "gait":
            return len(path_of(table.argmax(axis=1))[1]) == 8
        return each.task.exact.policy_loss(table) < (4.5 if each.task.name == "cliff" else 0.05)

    header(
        "Default settings",
        "`gait`: 8 states",
        "`grid4x3`: loses under 0.05",
        "`cliff`: 17 steps or fewer",
    )
    for algo in LEARNERS:
        shares = (
            np.mean([finds(each) for each in runs(world, algo=algo)])
            for world in ("gait", "grid4x3", "cliff")
        )
        row(f"`{algo}`", *(f"{share:.0%}" for share in shares))


def falls():
    def count(each):
        return next((n for n in range(MOST_FALLS) if each.learn(1)["success"][0]), np.inf)

    header("`classic`: falls before 100,000 steps", "Median", "Most", "Seeds over 100")
    for name, settings in ("162 boxes", {}), ("tiles", FEW_FALLS):
        counts = list(map(count, runs("classic", algo="actor-critic", episode_s=2000, **settings)))
        over = f"{np.mean(np.greater(counts, 100)):.0%}"
        row(f"`actor-critic`, {name}", f"{np.median(counts):g}", f"{max(counts):g}", over)


def main():
    for table in prediction, exploration, cliff, defaults, falls:
        table()
        print()
