"""What is made of an environment's published model, its starts and its endings."""

from dataclasses import replace
from itertools import count

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers

import rlrobot
from rlrobot.randomness import RandomGenerator
from rlrobot.training.experiment import Experiment

WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
NUMBERS = count()


def registered(make):
    name = f"Trial{next(NUMBERS)}-v0"
    gymnasium.register(name, make)
    return f"gym:{name}"


def blown(state, move):
    row, column = divmod(state, 10)
    after = 10 * min(6, max(0, row + move[0] - WIND[column])) + min(9, max(0, column + move[1]))
    return 1.0, after, -1.0, after == 37


class Windy(gymnasium.Env):
    """Sutton and Barto's windy gridworld, where the goal is 15 steps from state 30."""

    observation_space, action_space = gymnasium.spaces.Discrete(70), gymnasium.spaces.Discrete(4)

    def __init__(self, starts=(30,)):
        self.P = [[[blown(state, move)] for move in MOVES] for state in range(70)]
        self.starts = starts

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.starts[self.np_random.integers(len(self.starts))]
        return self.state, {}

    def step(self, action):
        _, self.state, reward, ended = self.P[self.state][action][0]
        return self.state, reward, ended, False, {}


def lake(**keywords):
    return gymnasium.make("FrozenLake-v1", **keywords)


def toll_lake():
    return wrappers.TransformReward(lake(is_slippery=False), lambda reward: reward - 0.1)


def lake_with_other_odds():
    env = lake(success_rate=0.45)
    env.P = lake().unwrapped.P
    return env


def test_the_start_is_where_reset_leads():
    result = rlrobot.train(registered(Windy), algo="q-learning", gamma=1)
    summary = result.evaluation.summary
    assert (summary["exact_start_value"], summary["policy_loss"]) == (-15, 0)
    assert summary["success_rate"] == 1


@pytest.mark.parametrize(("starts", "error"), [((3, 30, 50), 1e-12), ((3, 30, 30, 30), 0.02)])
def test_starts_by_chance(starts, error):
    start = rlrobot.solve(registered(Windy), make={"starts": list(starts)}).world.model.start
    assert start == pytest.approx(np.bincount(starts, minlength=70) / len(starts), abs=error)


@pytest.mark.parametrize(
    "make",
    [
        toll_lake,
        lake_with_other_odds,
        lambda: gymnasium.make("Taxi-v4", fickle_passenger=True),
        lambda: wrappers.TransformReward(lake(map_name="8x8"), lambda reward: 2 * reward),
        lambda: wrappers.TransformObservation(lake(), lambda state: 15 - state, None),
        lambda: wrappers.TransformAction(lake(), lambda action: 3 - action, None),
        lambda: wrappers.StickyAction(lake(), 0.25),
    ],
    ids=["toll", "odds", "fickle", "far-prize", "observation", "action", "sticky"],
)
def test_a_model_that_step_departs_from_is_not_solved(make):
    with pytest.raises(rlrobot.BadInput, match="not what its step does"):
        rlrobot.solve(registered(make))


def test_an_untrue_model_is_learned_without(tmp_path):
    result = rlrobot.train(registered(toll_lake), algo="q-learning", steps=5000, gamma=1)
    expected = {"success_rate": 1, "mean_steps": 6, "mean_reward": 0.4}
    assert result.evaluation.summary == pytest.approx(expected)
    assert rlrobot.show(result.policy, out=tmp_path / "toll.png").path.exists()


def test_a_harmless_wrapper_keeps_the_model():
    name = registered(lambda: wrappers.RecordEpisodeStatistics(lake()))
    assert rlrobot.solve(name, gamma=1).values[0] == pytest.approx(14 / 17)


@pytest.mark.parametrize("make", [{}, {"is_rainy": True}])
def test_every_fare_of_the_best_taxi_is_a_success(make):
    log = (evaluation := rlrobot.evaluate(rlrobot.solve("gym:Taxi-v4", make=make).table)).log
    assert log["reward"].min() < evaluation.summary["reward_threshold"] == 8
    assert evaluation.success_rate == 1


@pytest.mark.parametrize(
    ("name", "act", "rate"),
    [
        ("gym:CartPole-v1", lambda seen: 0, 0),
        ("gym:CartPole-v1", lambda seen: int(np.dot(seen, (0.1, 0.5, 10, 2)) > 0), 1),
        ("gym:MountainCar-v0", lambda seen: 2, 0),
        ("gym:MountainCar-v0", lambda seen: 2 * (seen[1] > 0), 1),  # Slower than its threshold.
        ("gym:CliffWalking-v1", lambda seen: {36: 0, 35: 2}.get(seen[0], 1), 1),
        (registered(lambda: lake(is_slippery=False)), lambda seen: 1, 0),  # Into a hole.
        (registered(toll_lake), lambda seen: 1, 0),
    ],
)
def test_success_is_to_end_well_or_to_last(name, act, rate):
    task = Experiment.of(name, {}).task
    environment = task.environment(RandomGenerator.seeded(0), task.longest_episode)
    outcome = environment.step(act(environment.reset()))
    while not (outcome.terminated or outcome.truncated):
        outcome = environment.step(act(outcome.observation))
    assert environment.conclude(outcome, np.zeros(0)) == rate


def test_the_large_lake_is_learned_with_the_defaults():
    summary = rlrobot.train("gym:FrozenLake8x8-v1").evaluation.summary
    assert summary["policy_loss"] < 0.1 * summary["exact_start_value"]


@pytest.mark.parametrize("gamma", [1, 1 - 1e-13])
@pytest.mark.parametrize("how", [{}, {"method": "policy-iteration"}, {"horizon": 3000}])
def test_a_sure_crossing_does_not_dawdle(how, gamma):
    policy = rlrobot.solve("gym:FrozenLake8x8-v1", gamma=gamma, **how).policy
    table, moves, wins = lake(map_name="8x8").unwrapped.P, np.zeros((64, 64)), np.zeros(64)
    for state, action in enumerate(policy):
        for chance, after, reward, ended in table[state][action or 0]:
            moves[state, after] += chance * (not ended)
            wins[state] += chance * reward
    visits = np.linalg.inv(np.eye(64) - moves)[0]
    assert (visits @ wins, visits.sum()) == (pytest.approx(1), pytest.approx(117, abs=0.1))


@pytest.mark.parametrize(
    ("name", "fitting", "other"),
    [
        ("gym:FrozenLake-v1", {"make": {"success_rate": 0.5}}, {"make": {"map_name": "8x8"}}),
        ("grid4x3", {"slip": 0.3}, {"map": "S...+"}),
    ],
)
def test_a_policy_is_judged_only_in_a_world_that_it_fits(name, fitting, other):
    policy = rlrobot.solve(name).table
    assert rlrobot.evaluate(policy, **fitting).summary["policy_loss"] > 0
    with pytest.raises(rlrobot.BadInput, match="other states"):
        rlrobot.evaluate(policy, **other)


@pytest.mark.parametrize(
    ("name", "idle"),
    [
        ("gym:CliffWalking-v1", {"bins": 5, "episode_steps": 50, "make": {"max_episode_steps": 9}}),
        ("grid4x4", {"cells": {"w": {"wall": True, "reward": -1}}}),
    ],
)
def test_a_stored_policy_may_hold_idle_settings(name, idle):
    policy = rlrobot.solve(name).table
    assert rlrobot.evaluate(replace(policy, options=policy.options | idle)).success_rate == 1


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("gym:FrozenLake-v1", {"bins": 8}, "Leave out 'bins'"),
        ("gym:Blackjack-v1", {"ranges": [[0, 1]] * 3}, "Leave out 'ranges'"),
        ("gym:MountainCar-v0", {"ranges": [[0, 1]]}, "2 pairs"),
        ("gym:MountainCar-v0", {"ranges": []}, "2 pairs"),
        ("gym:MountainCar-v0", {"ranges": [[-1, 0], [1, 2]]}, "from -0.07 to 0.07"),
        ("gym:Taxi-v4", {"episode_steps": 9, "make": {"max_episode_steps": 8}}, "not both"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(name, settings, cause):
    with pytest.raises(rlrobot.BadInput, match=cause):
        rlrobot.train(name, **settings)
