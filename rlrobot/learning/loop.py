"""The one episode loop. It is compiled for a simulator, and runs as it stands for a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from rlrobot.kernels import Floats, Ints, is_kernel, kernel, cache_padded
from rlrobot.learning.discretizers import Discretizer
from rlrobot.learning.player import Player, Stage, Undivided
from rlrobot.learning.protocol import Environment, Learner, Transition

COLUMNS = ("steps", "reward", "terminated", "success")
STEPS, REWARD, TERMINATED, SUCCESS = range(len(COLUMNS))
UNLIMITED = 2**62


class Budget(NamedTuple):
    """A run returns after its episodes, or sooner."""

    episodes: int
    enough_steps: int = UNLIMITED  # No episode begins after this many.
    max_steps: int = UNLIMITED  # An episode is cut off here.


@dataclass(frozen=True)
class Episodes:
    """A row for each episode: `COLUMNS`, then the task's own measures."""

    rows: Floats
    measures: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> Floats:
        return self.rows[:, (COLUMNS + self.measures).index(column)]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def steps(self) -> int:
        return int(self["steps"].sum())

    @classmethod
    def joined(cls, runs: Sequence["Episodes"]) -> "Episodes":
        return cls(np.concatenate([run.rows for run in runs]), runs[0].measures)


def run(
    environment: Environment,
    discretizer: Discretizer,
    learner: Learner,
    budget: Budget,
    measures: tuple[str, ...] = (),
    *,
    fused: bool = True,
) -> Episodes:
    """Run episodes. Both routes give the same result; the fused one needs an all-kernel world."""
    loop = run_episodes
    if fused and is_kernel(environment):
        from rlrobot.learning.compiler import compiled

        loop = compiled(run_episodes)
    rows = np.full((budget.episodes, len(COLUMNS) + len(measures)), np.nan)
    scratch = cache_padded(np.zeros((2, discretizer.active), dtype=np.int64))
    return Episodes(rows[: loop(environment, discretizer, learner, budget, rows, scratch)], measures)


def play(
    environment: Environment,
    stages: tuple[Stage, ...],
    budget: Budget,
    measures: tuple[str, ...] = (),
) -> Episodes:
    """Run episodes under finished tables, learning nothing."""
    discretizer, player = cast(Discretizer, Undivided()), cast(Learner, Player.of(stages))
    return run(environment, discretizer, player, budget, measures)


@kernel
def run_episodes(
    environment: Environment,
    discretizer: Discretizer,
    learner: Learner,
    budget: Budget,
    rows: Floats,
    scratch: Ints,
) -> int:
    """Fill a row for each episode, and return how many there were."""
    episode = steps = 0
    while episode < budget.episodes and steps < min(budget.enough_steps, budget.max_steps):
        first_step, total_reward = steps, 0.0
        cells = discretizer.cells(environment.reset(), scratch[steps & 1])
        action = learner.act(cells)
        while True:
            outcome = environment.step(action)
            steps += 1
            total_reward += outcome.reward
            next_cells = discretizer.cells(outcome.observation, scratch[steps & 1])
            next_action = learner.act(next_cells)
            if outcome.intact:
                learner.update(
                    Transition(
                        cells, action, outcome.reward, next_cells, next_action, outcome.terminated
                    )
                )
            else:
                learner.end_episode()
            if outcome.terminated or outcome.truncated or steps >= budget.max_steps:
                break
            cells, action = next_cells, next_action

        row = rows[episode]
        row[SUCCESS] = environment.conclude(outcome, row[SUCCESS + 1 :])
        row[STEPS], row[REWARD] = steps - first_step, total_reward
        row[TERMINATED] = outcome.terminated
        learner.end_episode()
        episode += 1
    return episode
