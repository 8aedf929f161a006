import numpy as np
import pytest

import rlrobot
from rlrobot.control.evaluation import judge
from rlrobot.control.in_turn import control_in_turn
from rlrobot.control.loop import control
from rlrobot.learning.episodes import Budget, Episodes
from rlrobot.randomness import RandomGenerator
from rlrobot.tasks.task import Trial


@pytest.fixture(scope="module")
def policy():
    return rlrobot.train("classic", algo="q-learning", steps=300).policy


def parts(policy):
    return policy.task().trial(RandomGenerator.seeded(3), 10.0), policy.law()


@pytest.mark.parametrize("episodes", [1, 2, 41])
def test_a_compiled_trial_has_the_episodes_of_plain_python(policy, episodes):
    ours, plain = (
        judge(policy.task(), *parts(policy), Trial(episodes, 10.0), compiled)
        for compiled in (True, False)
    )
    assert len(ours) == episodes
    assert np.array_equal(ours.rows, plain.rows)


def test_episodes_in_turn_go_on_where_a_budget_of_steps_ended_them(policy):
    both = parts(policy)
    runs = [control_in_turn(*both, Budget(100, 300), ()) for _ in range(4)]
    ours = Episodes.joined(runs)
    assert all(300 <= run.steps < 1400 for run in runs)
    assert len(set(ours["steps"])) > 5
    assert np.array_equal(ours.rows, control(*parts(policy), Budget(len(ours))).rows)
