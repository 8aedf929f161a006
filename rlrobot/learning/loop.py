"""The one loop that learns. It is compiled for a simulator, and runs as it stands for a device."""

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
    """Run episodes. The result is the same whether or not they are `compiled`.

    An environment of kernels is compiled together with the learner. Any other is left as it is.
    """
    loop = learn_episodes
    learner = for_the_loop(learner, compiled)
    parts: tuple[Any, Any] = discretizer, learner
    if compiled:
        from rlrobot.learning import compiler, piecewise

        if is_kernel(environment):
            loop = compiler.compiled(learn_episodes)
        else:
            parts = (
                piecewise.CompiledDiscretizer(discretizer),
                piecewise.CompiledLearner(learner, discretizer),
            )
    rows = empty_rows(budget, measures)
    scratch = cache_padded(np.zeros((2, discretizer.active), dtype=np.int64))
    with checking_indices(learner):
        return Episodes(rows[: loop(environment, *parts, budget, rows, scratch)], measures)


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
