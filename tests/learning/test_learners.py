import math

import numpy as np
import pytest

from rlrobot import BadInput
from rlrobot.learning.learners import learner_settings, make_learner
from rlrobot.learning.protocol import Transition
from rlrobot.learning.schedules import Schedule


def learner(algo, actions=2, **settings):
    settings = {"algo": algo, "alpha": 0.5, "gamma": 0.9} | settings
    return make_learner(learner_settings(settings, {}, "a test"), cells=3, actions=actions)


def step(cell, action, reward, next_cell, next_action=0, terminated=False):
    return Transition((cell,), action, reward, (next_cell,), next_action, terminated)


@pytest.mark.parametrize(
    ("algo", "terminated", "expected"),
    [
        ("q-learning", False, 1 + 0.5 * (-1 + 0.9 * 4 - 1)),
        ("sarsa", False, 1 + 0.5 * (-1 + 0.9 * 2 - 1)),
        ("td-lambda", False, 1 + 0.5 * (-1 + 0.9 * 2 - 1)),
        ("q-learning", True, 0.0),
        ("sarsa", True, 0.0),
        ("td-lambda", True, 0.0),
    ],
)
def test_one_update_worked_by_hand(algo, terminated, expected):
    agent = learner(algo)
    agent.table.weights[:2] = [[0, 1], [2, 4]]
    agent.update(step(0, 1, -1.0, 1, next_action=0, terminated=terminated))
    assert agent.action_values() == pytest.approx(np.array([[0, expected], [2, 4], [0, 0]]))


@pytest.mark.parametrize(
    ("traces", "first_trace"), [("replacing", 0.45), ("accumulating", 0.45 + 0.45**3)]
)
def test_a_fall_is_blamed_on_recent_actions(traces, first_trace):
    agent = learner("td-lambda", traces=traces, **{"lambda": 0.5})
    for cell, next_cell in [(0, 1), (1, 0), (0, 2)]:
        agent.update(step(cell, 0, 0.0, next_cell))
    agent.update(step(2, 0, -1.0, 2, terminated=True))
    assert agent.action_values()[:, 0] == pytest.approx([-0.5 * first_trace, -0.5 * 0.45**2, -0.5])


@pytest.mark.parametrize(("second_action", "blame"), [(0, -0.5 * 0.45), (1, 0.0)])
def test_watkins_cuts_the_traces_at_an_exploratory_action(second_action, blame):
    agent = learner("q-lambda", **{"lambda": 0.5})
    agent.table.weights[1] = [0, -3]
    agent.update(step(0, 0, 0.0, 1, next_action=second_action))
    agent.update(step(1, second_action, -1.0, 2, terminated=True))
    assert agent.action_values()[0, 0] == pytest.approx(blame)


def test_traces_end_with_the_episode():
    agent = learner("td-lambda")
    agent.update(step(0, 0, 0.0, 1))
    agent.end_episode()
    agent.update(step(1, 0, -1.0, 2, terminated=True))
    assert agent.action_values()[:, 0].tolist() == [0, -0.5, 0]


def test_a_step_size_of_one_over_t_gives_the_mean():
    agent = learner("sarsa", alpha="1/t:1")
    for reward in (3.0, 5.0, 10.0):
        agent.update(step(0, 0, reward, 1, terminated=True))
    assert agent.action_values()[0, 0] == pytest.approx(6)


@pytest.mark.parametrize("algo", ["td-lambda", "q-lambda"])
def test_a_trace_takes_the_step_size_of_its_own_visits(algo):
    agent = learner(algo, alpha="1/t:1", **{"lambda": 0.5})
    agent.table.visits[0, 0] = 99
    agent.update(step(0, 0, 0.0, 1))
    agent.update(step(1, 0, -1.0, 2, terminated=True))
    assert agent.action_values()[:, 0] == pytest.approx([-0.45 / 100, -1, 0])


def share_of_second_action(agent):
    return np.mean([agent.act((0,)) for _ in range(4000)])


GREEDY = [
    {"exploration": "greedy"},
    {"exploration": "softmax", "temperature": 0},
    {"exploration": "optimistic", "n_e": 0},
]


@pytest.mark.parametrize("settings", GREEDY)
def test_the_best_actions_are_equally_likely(settings):
    agent = learner("sarsa", actions=6, **settings)
    agent.table.weights[0] = [1, 1, 2, 0, 2, 2]
    shares = np.bincount([agent.act((0,)) for _ in range(3000)]) / 3000
    assert shares == pytest.approx([0, 0, 1 / 3, 0, 1 / 3, 1 / 3], abs=0.03)
    assert not shares[[0, 1, 3]].any()


def test_double_q_breaks_the_ties_of_its_backup_at_random():
    targets = set()
    for seed in range(20):
        agent = learner("double-q", seed=seed, alpha=1, gamma=1)
        agent.table.weights[1], agent.lead[1] = [1, 2], [-1, -2]  # Tables of [0, 0] and [2, 4].
        agent.update(step(0, 0, 0.0, 1))
        targets.add(2 * agent.table.weights[0, 0])
    assert targets == {0, 2, 4}


def test_epsilon_greedy_explores_at_its_rate():
    agent = learner("sarsa", epsilon=0.3)
    agent.table.weights[0] = [1, 0]
    assert share_of_second_action(agent) == pytest.approx(0.15, abs=0.02)


def test_softmax_follows_the_boltzmann_distribution():
    agent = learner("sarsa", exploration="softmax", temperature=2)
    agent.table.weights[0] = [1000, 1002]
    assert share_of_second_action(agent) == pytest.approx(1 / (1 + math.exp(-1)), abs=0.02)


def test_optimism_tries_each_action_and_enters_the_backup():
    agent = learner("q-learning", exploration="optimistic", r_plus=2, n_e=2, alpha=1)
    actions = []
    for _ in range(5):
        actions.append(agent.act((0,)))
        agent.update(step(0, actions[-1], -1.0 + 0.1 * actions[-1], 1))
    assert sorted(actions[:4]) == [0, 0, 1, 1]
    assert actions[4] == 1
    assert agent.action_values()[0] == pytest.approx([-1 + 0.9 * 2, -0.9 + 0.9 * 2])


@pytest.mark.parametrize(
    ("text", "expected"),
    [(0.3, 0.3), ("decay:0.9:0.1", 0.2), ("decay:0.9:0.1:10", 0.1), ("1/t:0.5:30", 0.125)],
)
def test_schedules(text, expected):
    assert Schedule.parse(text, run_steps=100).at(steps=50, visits=90) == pytest.approx(expected)


@pytest.mark.parametrize("alpha", ["fast", "decay:0.1", "1/t:1:0", -0.1, 2, "nan"])
def test_an_impossible_schedule_is_refused(alpha):
    with pytest.raises(BadInput, match="alpha"):
        learner("sarsa", alpha=alpha)
