import numpy as np
import pytest

import rlrobot
from rlrobot.learning.learners import learner_settings, make_learner
from rlrobot.learning.protocol import Transition


def learner(**settings):
    return make_learner(learner_settings(settings, {}, "a test"), cells=5, actions=1)


def table(**settings):
    common = {"alpha": 0.3, "epsilon": 0.2, "episodes": 30}
    return rlrobot.train("grid4x3", **common | settings).policy.stages[0].weights


@pytest.mark.parametrize(("terminated", "last"), [(True, 0), (False, 80)])
def test_n_step_returns_worked_by_hand(terminated, last):
    agent = learner(algo="n-step-sarsa", n=3, alpha=1, gamma=0.5, initial_value=80)
    for cell, reward in enumerate([1, 2, 4, 8]):
        agent.update(Transition((cell,), 0, reward, (cell + 1,), 0, terminated and cell == 3))
    agent.end_episode()
    expected = [3 + 80 / 8, 6 + last / 8, 8 + last / 4, 8 + last / 2, 80]
    assert agent.action_values()[:, 0].tolist() == expected


def test_one_step_is_sarsa_and_no_planning_is_q_learning():
    assert np.array_equal(table(algo="n-step-sarsa", n=1), table(algo="sarsa"))
    assert np.array_equal(table(algo="dyna-q", planning_steps=0), table(algo="q-learning"))


def test_dyna_plans_on_every_outcome_as_often_as_it_was_met():
    agent = learner(algo="dyna-q", planning_steps=500, alpha=0.002, gamma=1)
    for target in [1, 1, 1, 2] * 5:
        agent.update(Transition((0,), 0, 4.0 * (target == 2), (target,), 0, False))
    assert agent.action_values()[0, 0] == pytest.approx(1, abs=0.25)  # The last outcome paid 4.


@pytest.mark.parametrize("algo", ["n-step-sarsa", "dyna-q"])
def test_compiling_changes_nothing(algo):
    assert np.array_equal(table(algo=algo, compiled=True), table(algo=algo, compiled=False))
