"""The one loop that learns. It is compiled for a simulator, and runs as it stands for a device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlrobot.kernels import Floats, Ints, cache_padded, is_kernel, kernel
from rlrobot.learning.discretizers import Discretizer
from rlrobot.learning.episodes import LENGTHY_STEPS, SUCCESS, Budget, Episodes, empty_rows, fill_row
from rlrobot.learning.own import checking_indices, for_the_loop
from rlrobot.learning.protocol import Environment, Learner, Transition


def learn(
    environment: Environment,
    discretizer: Discretizer,
    learner: Learner,
    budget: Budget,
    measures: tuple[str, ...] = (),
    *,
    compiled: bool = True,
) -> Episodes:
    return learning(environment, discretizer, learner, measures, compiled=compiled)(budget)


def learning(
    environment: Environment,
    discretizer: Discretizer,
    learner: Learner,
    measures: tuple[str, ...],
    *,
    compiled: bool,
) -> Callable[[Budget], Episodes]:
    """A function that runs episodes. Its results are the same whether or not it is `compiled`.

    An environment of kernels is compiled together with the learner. Any other is left as it is.
    """
    loop = learn_episodes
    learner = for_the_loop(learner, compiled)
    parts: tuple[Any, Any] = discretizer, learner
    scratch = cache_padded(np.zeros((2, discretizer.active), dtype=np.int64))
    if compiled:
        from rlrobot.learning import compiler, piecewise

        if is_kernel(environment):
            samples = Budget(0), empty_rows(Budget(0), measures), scratch
            loop = compiler.machine_code(learn_episodes, environment, *parts, *samples)
        else:
            parts = (
                piecewise.CompiledDiscretizer(discretizer),
                piecewise.CompiledLearner(learner, discretizer),
            )

    def run(budget: Budget) -> Episodes:
        rows = empty_rows(budget, measures)
        with checking_indices(learner):
            return Episodes(rows[: loop(environment, *parts, budget, rows, scratch)], measures)

    return run


@kernel
def learn_episodes(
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
        first_step, reward = steps, 0.0
        last_step = min(budget.max_steps, steps + LENGTHY_STEPS)
        cells = discretizer.cells(environment.reset(), scratch[steps & 1])
        action = learner.act(cells)
        while True:
            outcome = environment.step(action)
            steps += 1
            reward += outcome.reward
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
            if outcome.terminated or outcome.truncated or steps >= last_step:
                break
            cells, action = next_cells, next_action
        row = rows[episode]
        success = environment.conclude(outcome, row[SUCCESS + 1 :])
        fill_row(row, steps - first_step, reward, outcome.terminated, success)
        learner.end_episode()
        episode += 1
    return episode
