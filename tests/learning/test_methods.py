"""The methods beyond the three that drive the cart: by hand, and against exact values."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy import stats

import rlrobot
from rlrobot.learning import counts
from rlrobot.learning.episodes import Budget
from rlrobot.learning.learners import (
    LEARNERS,
    learner_settings,
    make_learner,
    monte_carlo,
    unused_settings,
)
from rlrobot.learning.learners.bayes_adp import gamma_variate
from rlrobot.learning.loop import learn
from rlrobot.learning.protocol import Transition
from rlrobot.learning.state import learns_a_model
from rlrobot.learning.table import greedy
from rlrobot.randomness import RandomGenerator
from rlrobot.training.experiment import Experiment


def learner(algo, cells=3, actions=2, **settings):
    settings = {"algo": algo, "alpha": 0.5, "gamma": 0.9} | settings
    return make_learner(learner_settings(settings, {}, "a test"), cells, actions)


def step(cell, action, reward, next_cell=None):
    return Transition((cell,), action, reward, (next_cell or 0,), 0, next_cell is None)


def learned(task, budget, *, fused=False, **settings):
    experiment = Experiment.of(task, settings)
    task, discretizer = experiment.task, experiment.task.discretizer(experiment.settings)
    agent = make_learner(experiment.settings, discretizer.size, len(task.actions))
    learn(
        task.training(RandomGenerator.seeded(0)),
        discretizer,
        agent,
        budget,
        task.measures,
        compiled=fused,
    )
    return agent.action_values()


@pytest.mark.parametrize(
    ("settings", "future"),
    [
        ({"epsilon": 0.5}, 0.25 * 2 + 0.75 * 4),
        ({"exploration": "greedy"}, 4),
        ({"exploration": "softmax", "temperature": 2}, (2 + 4 * np.e) / (1 + np.e)),
        ({"exploration": "optimistic", "r_plus": 7}, 7),
    ],
)
def test_expected_sarsa_averages_over_its_own_choices(settings, future):
    agent = learner("expected-sarsa", **settings)
    agent.table.weights[1] = [2, 4]
    agent.update(step(0, 0, -1.0, 1))
    assert agent.action_values()[0, 0] == pytest.approx(0.5 * (-1 + 0.9 * future))


def test_double_q_chooses_by_one_table_and_values_by_the_other():
    results = set()
    for seed in range(8):
        agent = learner("double-q", seed=seed)
        tables = np.array([[[1.0, 0], [5, 1], [0, 0]], [[3, 0], [2, 8], [0, 0]]])
        agent.table.weights[:], agent.lead[:] = tables.mean(axis=0), (tables[0] - tables[1]) / 2
        agent.update(step(0, 0, -1.0, 1))
        mean, lead = agent.table.weights[0, 0], agent.lead[0, 0]
        results.add((round(mean + lead, 9), round(mean - lead, 9)))
    assert results == {(0.9, 3), (1, 1.45)}  # (1 - 1 + 0.9 * 2) / 2, or (3 - 1 + 0.9 * 1) / 2


def test_monte_carlo_takes_the_return_from_each_first_visit():
    agent = learner("monte-carlo", alpha=1)
    for each in step(0, 0, 1.0, 1), step(1, 0, 2.0, 0), step(0, 0, 4.0):
        agent.update(each)
    assert not agent.action_values().any()
    agent.end_episode()
    assert agent.action_values()[:2, 0] == pytest.approx([1 + 0.9 * 2 + 0.81 * 4, 2 + 0.9 * 4])


def test_monte_carlo_completes_an_episode_that_outgrows_its_buffer(monkeypatch):
    monkeypatch.setattr(monte_carlo, "BUFFER_SIZE", 2)
    agent = learner("monte-carlo", alpha=1, initial_value=10)
    for each in step(0, 0, 1.0, 1), step(1, 0, 2.0, 2), step(2, 0, 4.0):
        agent.update(each)
    agent.end_episode()
    assert agent.action_values()[:, 0] == pytest.approx([1 + 0.9 * 11, 2 + 0.9 * 10, 4])


def test_the_actor_and_the_critic_have_traces_of_their_own():
    agent = learner("actor-critic", actor_lambda=1, **{"lambda": 0.5})
    agent.update(step(0, 1, 0.0, 1))
    agent.update(step(1, 0, -1.0))
    assert agent.critic.weights[:2, 0] == pytest.approx([-0.5 * 0.45, -0.5])
    assert agent.table.weights[:2] == pytest.approx(np.array([[0, -0.5 * 0.9], [-0.5, 0]]))
    assert agent.action_values().max(axis=1) == pytest.approx(agent.critic.weights[:, 0])


def test_adp_plans_on_the_frequencies():
    agent = learner("adp")
    for each in [step(0, 0, 1.0, 1)] * 3 + [step(0, 0, -2.0), step(1, 1, 10.0)]:
        agent.update(each)
    assert agent.action_values()[0, 0] == pytest.approx(0.75 * (1 + 0.9 * 10) + 0.25 * -2)


def test_a_rare_outcome_makes_way_when_the_slots_are_full(monkeypatch):
    monkeypatch.setattr(counts, "MAX_SLOTS", 10 * 2 * 4)
    agent = learner("adp", cells=10)
    for target in (1, 1, 2, 3, 3, 4, 4, 5):
        agent.update(step(0, 0, 0.0, target))
    assert agent.counts.targets[0, 0].tolist() == [1, 5, 3, 4]
    assert agent.counts.counts.sum() == 8
    assert agent.counts.is_sound()


@pytest.mark.parametrize("shape", [0.3, 1.0, 7.0])
def test_gamma_variates(shape):
    generator = RandomGenerator.seeded(0)
    drawn = [gamma_variate(generator, shape) for _ in range(2000)]
    assert stats.kstest(drawn, stats.gamma(shape).cdf).pvalue > 0.01


def test_bayes_adp_draws_from_the_posterior():
    agent = learner("bayes-adp", prior=2, r_plus=1)
    for _ in range(3):
        agent.update(step(0, 0, 0.0))
    drawn = []
    for _ in range(1000):
        agent.end_episode()
        agent.back_up_draw(0)
        drawn.append(agent.draw.weights[0, 0])
    assert stats.kstest(drawn, stats.beta(2, 3).cdf).pvalue > 0.01
    assert agent.action_values()[0, 0] == 0


@pytest.mark.parametrize("algo", LEARNERS)
def test_each_learner_arrives_at_the_planned_policy_and_value(algo):
    world = {"map": "-S.+", "gamma": 0.9, "slip": 0}
    solution = rlrobot.solve("grid4x3", **world)
    settings = {"algo": algo, "epsilon": "decay:1:0:1000", "alpha": 0.2}
    for key in unused_settings({}, settings):
        del settings[key]
    table = learned("grid4x3", Budget(400), **settings, **world)
    assert table[1:3].argmax(axis=1).tolist() == [1, 1]
    assert table[1:3].max(axis=1) == pytest.approx(solution.values[1:3], abs=0.15)


DYNA_MAZE = {  # Sutton and Barto (2018), example 8.1.
    "map": ".......#G\n..#....#.\nS.#....#.\n..#......\n.....#...\n.........",
    "cells": {"G": {"exit": True, "reward": 1}},
    "step_reward": 0,
    "episode_steps": 10_000,
    "gamma": 0.95,
}


@pytest.mark.parametrize(
    "settings",
    [
        *({"algo": algo, "epsilon": 0.1} for algo in LEARNERS if algo != "monte-carlo"),
        {"algo": "q-learning", "alpha": 0.1, "epsilon": 0.1},
        {"algo": "double-q", "exploration": "greedy"},
        {"algo": "sarsa", "exploration": "softmax", "temperature": 0},
    ],
    ids=str,
)
def test_the_goal_of_the_dyna_maze_is_found_from_a_table_of_zeros(settings):
    experiment = Experiment.of("world", DYNA_MAZE | settings)
    task, grid = experiment.task, experiment.task.grid()
    agent = make_learner(experiment.settings, grid.size, len(task.actions))
    log = learn(
        task.training(RandomGenerator.seeded(0)),
        grid,
        agent,
        Budget(5),
        task.measures,
        compiled=False,
    )
    assert log["terminated"].all()


@pytest.mark.parametrize("algo", ["monte-carlo", "td0", "td-lambda", "passive-adp"])
def test_prediction_reports_its_error_against_the_exact_values(cli, algo):
    options = f"--algo {algo} --policy random --episodes 300 --set map=G...G"
    result = cli("train", "grid4x4", *options.split(), "--json").json
    policy = rlrobot.load_policy("policy.npz")
    errors = policy.stages[0].weights[1:4, 0] - [-6, -8, -6]  # Twice a gambler's ruin.
    assert result["rms_error"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert result["rms_error"] < 1
    assert sum(point.episodes for point in policy.training.curve) == 300


def balancing(algo, **chosen):
    """Learn `classic` briefly. Return the mean steps of late episodes, and the share of falling
    poles that the greedy policy pushes the cart under, which is right for all of them."""
    task = Experiment.of("classic", {}).task
    brief = {"steps": 8000, "alpha": "decay:0.5:0.05", "gamma": 0.95, "epsilon": "decay:0.5:0"}
    settings = learner_settings(task.learner_defaults(algo) | brief, {"algo": algo} | chosen, "")
    cells = task.discretizer(settings)
    agent = make_learner(settings, cells.size, len(task.actions))
    budget = Budget(settings.steps, max_steps=settings.steps)
    log = learn(
        task.training(RandomGenerator.seeded(0)),
        cells,
        agent,
        budget,
        task.measures,
        compiled=False,
    )

    right, scratch = [], np.zeros(cells.active, dtype=np.int64)
    for side, angle, rate in product((-1, 1), (0.01, 0.04, 0.08), (0.5, 1.0)):
        falling = side * np.array([0.0, -0.6 * rate, angle, rate])  # As pushes from rest leave it.
        action, _ = greedy(agent.action_values(), cells.cells(falling, scratch))
        right.append(task.actions[action, 0] == side)
    return log["steps"][-21:-1].mean(), np.mean(right)


@pytest.fixture(scope="module")
def steps_at_random():
    steps, _ = balancing("sarsa", epsilon=1, steps=1000)
    assert steps == pytest.approx(22, abs=7)  # As in Gymnasium's CartPole-v1.
    return steps


@pytest.mark.parametrize("algo", LEARNERS)
def test_each_learner_learns_to_push_under_a_falling_pole(algo, steps_at_random):
    steps, right = balancing(algo)
    assert right >= 0.75  # An empty table gets half.
    assert steps > 3 * steps_at_random


@pytest.mark.parametrize("algo", [algo for algo in LEARNERS if not learns_a_model(LEARNERS[algo])])
def test_on_overlapping_tiles_a_fall_is_discounted_by_the_steps_until_it(algo):
    agent = learner(algo, cells=5, actions=1)
    states = [(0, 1), (1, 2), (2, 3), (3, 4)]
    for _ in range(300):
        for cells, next_cells in pairwise(states):
            falls = next_cells == states[-1]
            agent.update(Transition(cells, 0, -float(falls), next_cells, 0, falls))
        agent.end_episode()
    values = [greedy(agent.action_values(), cells)[1] for cells in states[:-1]]
    assert values == pytest.approx([-0.81, -0.9, -1], abs=1e-3)


@pytest.mark.parametrize("algo", ["bayes-adp", "monte-carlo", "double-q"])
def test_compiling_changes_nothing(algo):
    fused, plain = (
        learned("grid4x3", Budget(20), algo=algo, compiled=fused) for fused in (True, False)
    )
    assert fused.any()
    assert np.array_equal(fused, plain)


@pytest.mark.parametrize("algo", ["adp", "double-q", "monte-carlo"])
def test_resuming_goes_on_exactly(algo):
    whole = rlrobot.train("grid4x3", algo=algo, episodes=20).policy
    half = rlrobot.train("grid4x3", algo=algo, episodes=10).policy
    resumed = rlrobot.train("grid4x3", resume=half, episodes=10).policy
    assert np.array_equal(resumed.stages[0].weights, whole.stages[0].weights)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("grid4x4 --algo td0", "Give --policy"),
        ("classic --policy random", "in a world"),
        ("classic --algo adp --set discretizer=tiles", "needs the discretizer 'grid'"),
        ("gait --gamma 1", "never ends"),
    ],
)
def test_what_cannot_be_learned_is_refused(cli, arguments, cause):
    status, _, message = cli("train", *arguments.split())
    assert status == 2
    assert cause in message
