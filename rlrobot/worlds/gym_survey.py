"""What an environment does, as a short run through it shows."""

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from rlrobot.kernels import Numbers
from rlrobot.randomness import RandomGenerator
from rlrobot.worlds.gym_bridge import numbers_of

RANDOM_STEPS = 2000


class Step(NamedTuple):
    before: Numbers
    action: int  # Counted from 0.
    after: Numbers
    reward: float
    terminated: bool


def steps_in(env: Any, choose: Callable[[Numbers], int]) -> Iterator[Step]:
    """Episode after episode, and the same ones each time."""
    before, first_action = numbers_of(env.reset(seed=0)[0]), int(env.action_space.start)
    while True:
        action = choose(before)
        observation, reward, terminated, truncated, _ = env.step(first_action + action)
        after = numbers_of(observation)
        yield Step(before, action, after, float(reward), bool(terminated))
        before = numbers_of(env.reset()[0]) if terminated or truncated else after


def random_steps(env: Any) -> list[Step]:
    generator, actions = RandomGenerator.seeded(0), int(env.action_space.n)
    return list(islice(steps_in(env, lambda _: generator.below(actions)), RANDOM_STEPS))


class RewardProfile(NamedTuple):
    """What steps and endings pay, which tells whether an episode's aim is to end or to last."""

    usual_step: float
    worst_ending: float
    best_ending: float
    is_sparse: bool  # Whether episodes take a while, and pay nothing before their end.

    @classmethod
    def of(cls, steps: list[Step]) -> "RewardProfile":
        on_the_way = [step.reward for step in steps if not step.terminated]
        endings = [step.reward for step in steps if step.terminated]
        return cls(
            usual_step=float(np.median(on_the_way or [0.0])),
            worst_ending=min(endings, default=math.inf),
            best_ending=max(endings, default=-math.inf),
            is_sparse=len(on_the_way) > 2 * len(endings) and not any(on_the_way),
        )

    def ended_well(self, last_reward: float) -> bool:
        """With a reward above the usual, or by the best ending where rewards are negative."""
        is_best = last_reward >= max(self.best_ending, self.usual_step)
        escapes = is_best and min(self.usual_step, self.worst_ending) < 0
        return last_reward > max(self.usual_step, 0) or escapes

    def lasted_well(self, total_reward: float) -> bool:
        """Where no ending is rewarded: with a positive return, or with no costly ending."""
        gained = total_reward > 0 or total_reward == 0 > self.worst_ending
        return gained and self.best_ending <= max(self.usual_step, 0)
