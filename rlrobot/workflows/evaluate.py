"""`eval`: judge a policy on fresh simulated episodes."""

import math
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from rlrobot.files.policies import PolicyLike
from rlrobot.learning.loop import Budget, Episodes, play
from rlrobot.learning.protocol import Environment
from rlrobot.policy import Policy
from rlrobot.rig import RigLike
from rlrobot.settings import Settings
from rlrobot.randomness import RandomGenerator, Use
from rlrobot.tasks.task import Summary, Task
from rlrobot.training.experiment import given_settings
from rlrobot.monitor import Monitor
from rlrobot.robots.pendulum.lqr import policy_or_yardstick

STEPS_BETWEEN_REPORTS = 500_000
EPISODES_BETWEEN_REPORTS = 20_000


class TrialSettings(Settings):
    episodes: int = Field(ge=1, le=10_000_000)
    seconds: float = Field(gt=0, le=1e6)
    seed: int = Field(ge=0, lt=2**63)


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    seconds: float
    summary: Summary
    objections: tuple[str, ...]
    log: Episodes = field(repr=False)

    @property
    def success_rate(self) -> float:
        return self.summary["success_rate"]

    @property
    def success_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the true rate."""
        rate, prior = self.success_rate, 1.96**2 / self.episodes
        middle, spread = rate + prior / 2, math.sqrt(prior * (rate * (1 - rate) + prior / 4))
        return max((middle - spread) / (1 + prior), 0.0), min((middle + spread) / (1 + prior), 1.0)

    def as_json(self) -> dict[str, Any]:
        trial = {"episodes": self.episodes, "seconds": self.seconds}
        verdict = {"success_interval": self.success_interval, "objections": self.objections}
        return trial | self.summary | verdict


def evaluate(
    policy: PolicyLike,
    *,
    rig: RigLike | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    task: Task[Any] | None = None,
    monitor: Monitor | None = None,
    **conditions: Any,
) -> Evaluation:
    """Run `policy` on its own robot or on `rig`, under its task's settings or other `conditions`.

    `task` is needed only for a task of your own, which a policy file cannot name.
    """
    policy = policy_or_yardstick(policy, rig)
    task = (task or policy.task()).under(given_settings({"rig": rig, **conditions}))
    policy.check_fits(task)
    chosen = given_settings({"episodes": episodes, "seconds": seconds, "seed": seed})
    trial = TrialSettings.checked(task.evaluation._asdict() | chosen, "these options")
    environment = task.trial(RandomGenerator.seeded(trial.seed, Use.EVALUATION), trial.seconds)
    with nullcontext() if task.is_small else (monitor or Monitor()).compiling():
        log = judge(policy, task, environment, trial.episodes, monitor)
    summary = task.knowing(policy.stages[-1]).summarize(log)
    return Evaluation(len(log), trial.seconds, summary, tuple(task.objections(summary)), log)


def judge(
    policy: Policy,
    task: Task[Any],
    environment: Environment,
    episodes: int,
    monitor: Monitor | None = None,
) -> Episodes:
    """Play episodes in short runs, between which Ctrl-C is heard."""
    environment = policy.fitted(environment)
    runs, left = [], episodes
    while left:
        budget = Budget(min(left, EPISODES_BETWEEN_REPORTS), STEPS_BETWEEN_REPORTS)
        runs.append(play(environment, policy.stages, budget, task.measures))
        left -= len(runs[-1])
        if monitor:
            monitor.progress(episodes - left, episodes, "evaluating")
    return Episodes.joined(runs)
