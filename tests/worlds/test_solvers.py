import itertools

import numpy as np
import pytest

import rlrobot
from rlrobot import BadInput
from rlrobot.worlds import solvers, sweeps
from rlrobot.worlds.equations import Equations
from rlrobot.worlds.mdp import FiniteMdp, Outcomes
from rlrobot.worlds.solvers import backward_induction, policy_iteration, value_iteration

STATES, ACTIONS = 4, 3


def random_problem(seed, leak):
    """As dense arrays, and as a model. Each move ends the episode with the chance `leak`."""
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.full(STATES, 0.3), (STATES, ACTIONS)) * (1 - leak)
    rewards = random.normal(size=(STATES, ACTIONS))
    rows = [
        (state * ACTIONS + action, chance, target % STATES, reward, target == STATES)
        for (state, action), reward in np.ndenumerate(rewards)
        for target, chance in enumerate([*chances[state, action], leak])
    ]
    outcomes = Outcomes._make(map(np.array, zip(*rows, strict=True)))
    return chances, rewards, FiniteMdp(ACTIONS, outcomes, np.eye(STATES)[0], np.zeros(STATES))


def best_of_all_policies(chances, rewards, gamma):
    states = range(STATES)
    return np.max(
        [
            np.linalg.solve(np.eye(STATES) - gamma * chances[states, each], rewards[states, each])
            for each in itertools.product(range(ACTIONS), repeat=STATES)
        ],
        axis=0,
    )


@pytest.mark.parametrize("solver", [value_iteration, policy_iteration])
@pytest.mark.parametrize(("gamma", "leak"), [(0.0, 0.0), (0.9, 0.0), (0.8, 0.1), (1.0, 0.2)])
def test_solvers_agree_with_trying_every_policy(solver, gamma, leak):
    for seed in range(4):
        chances, rewards, model = random_problem(seed, leak)
        expected = best_of_all_policies(chances, rewards, gamma)
        assert solver(Equations(model, gamma)).values == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("tolerance", [1.0, 1e-2, 1e-5])
def test_a_tolerance_bounds_the_error(tolerance):
    chances, rewards, model = random_problem(0, 0.0)
    plan = value_iteration(Equations(model, 0.95), tolerance)
    error = np.abs(plan.values - best_of_all_policies(chances, rewards, 0.95)).max()
    assert tolerance / 100 < error <= tolerance


def test_a_finite_horizon_is_so_many_backups():
    chances, rewards, model = random_problem(1, 0.0)
    values = np.zeros(STATES)
    for horizon in range(5):
        assert backward_induction(Equations(model, 1.0), horizon).values == pytest.approx(values)
        values = (rewards + chances @ values).max(axis=1)


def test_compiled_sweeps_take_over_with_equal_results(monkeypatch):
    equations = Equations(random_problem(2, 0.0)[2], 0.9)
    plain = value_iteration(equations)
    monkeypatch.setattr(sweeps, "UNCOMPILED_WORK", 1300)
    fused = value_iteration(equations)
    assert fused.iterations == plain.iterations > 1300 / 60
    assert np.array_equal(fused.values, plain.values)


def test_looking_ahead_saves_solves_and_changes_no_value(monkeypatch):
    world = rlrobot.solve("grid4x3", map=["." * 12 + "+"] + ["." * 12 + "-"] * 5, gamma=0.99).world
    equations = Equations(world.model, 0.99)
    plain = policy_iteration(equations)
    monkeypatch.setattr(solvers, "LARGE_STATES", 0)
    ahead = policy_iteration(equations)
    assert ahead.iterations < plain.iterations
    assert ahead.values == pytest.approx(plain.values, abs=1e-9)


def test_sweeps_that_would_take_too_long_give_way_to_policy_iteration():
    equations = Equations(random_problem(0, 0.0)[2], 0.999999)
    plan = value_iteration(equations)
    assert plan.iterations < 1000
    assert plan.action_values.max(axis=1) == pytest.approx(plan.values, rel=1e-12)


def test_probabilities_must_sum_to_one():
    model = random_problem(0, 0.0)[2]
    outcomes = model.outcomes._replace(chance=0.9 * model.outcomes.chance)
    with pytest.raises(BadInput, match=r"action 0 in state 0 sum to 0\.9"):
        FiniteMdp(ACTIONS, outcomes, model.start, model.exit_value)
