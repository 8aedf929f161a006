import time

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TransformReward

import rlrobot
from rlrobot import BadInput

# The forest of the MDP toolbox (Chades et al., 2014), with its published values at gamma 0.9.
FOREST = np.swapaxes([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3], 0, 1)
TIMBER = [[0, 0], [0, 1], [4, 2]]


def test_a_model_from_arrays_is_solved_learned_and_stored(tmp_path):
    forest = rlrobot.mdp(FOREST, TIMBER, gamma=0.9, actions=["wait", "cut"])
    solution = rlrobot.solve(forest)
    assert solution.values == pytest.approx([26.244, 29.484, 33.484])
    assert solution.policy == ["wait"] * 3
    rlrobot.train(forest, algo="adp", steps=3000, out=tmp_path / "forest.npz")
    assert rlrobot.evaluate(tmp_path / "forest.npz").summary["policy_loss"] == 0
    table = rlrobot.load_policy(tmp_path / "forest.npz").table()
    assert table.loc[2, "wait"] == pytest.approx(33.484, abs=1)


def test_an_absorbing_state_ends_an_episode():
    coin = [[[0.75, 0.25]], [[0, 1]]]
    assert rlrobot.solve(rlrobot.mdp(coin, [-1, 0])).values == pytest.approx([-4, 0])
    assert rlrobot.solve(rlrobot.mdp(coin, -1, terminal=[1])).values == pytest.approx([-4, 0])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"transitions": np.swapaxes(FOREST, 0, 1)}, "swapaxes"),
        ({"transitions": FOREST * 0.9}, "sum to 0.9"),
        ({"transitions": FOREST * [[[1]], [[0]], [[1]]]}, "state 1 are all 0"),
        ({"transitions": [[1], [1, 2]]}, "array of numbers"),
        ({"rewards": [1, 2]}, "rewards should have the shape"),
        ({"rewards": [1, 2, np.nan]}, "finite"),
        ({"start": 3}, "from 0 to 2"),
        ({"start": 1, "terminal": [1]}, "no terminal state"),
        ({"actions": ["wait"]}, "2 different names"),
    ],
)
def test_arrays_that_are_no_model_are_refused(changes, cause):
    with pytest.raises(BadInput, match=cause):
        rlrobot.mdp(**{"transitions": FOREST, "rewards": TIMBER} | changes)


def test_wind_stops_at_a_wall_and_needs_a_number_for_each_column():
    assert rlrobot.solve("world", map=".G\n.#\n.S", wind=[0, 2]).values[5] == -2
    assert rlrobot.solve("world", map="G.\n..\n.S", wind=[0, 2]).values[5] == -1
    with pytest.raises(BadInput, match="each of the 2 columns"):
        rlrobot.solve("world", map="SG", wind=[1])


@pytest.mark.parametrize("gamma", [0.9999, 0.999999999])
def test_value_iteration_with_gamma_near_1_finds_the_gait_at_once(gamma):
    began = time.process_time()
    solution = rlrobot.solve("gait", gamma=gamma)
    assert time.process_time() - began < 5
    assert "A cycle of 8 states, with 2 pushes" in solution.text()
    assert np.nanmax(solution.values) == pytest.approx(0.25 / (1 - gamma), rel=1e-3)


def test_a_policy_is_predicted_where_there_is_no_model():
    """Sutton and Barto's example 5.1: stick on 20 or 21. Their figure shows about 0.9 for 21."""
    settings = {"algo": "monte-carlo", "gamma": 1, "episodes": 4000}
    result = rlrobot.train("gym:Blackjack-v1", policy=lambda hand: hand[0] < 20, **settings)
    values, summary = result.policy.table()["value"], result.evaluation.summary
    assert values.loc[21, 2:9, 1].mean() > 0.8 > -0.5 > values.loc[16, 2:10, 0].mean()
    assert summary["start_value"] == pytest.approx(summary["sampled_start_value"], abs=0.06)
    assert summary["return_error"] < result.policy.training.curve[0].validation["return_error"]


def test_a_continuous_environment_predicts_only_the_random_policy():
    settings = {"policy": "random", "gamma": 1, "steps": 4000}
    summary = rlrobot.train("gym:CartPole-v1", **settings).evaluation.summary
    assert summary["sampled_start_value"] == pytest.approx(22, abs=2)
    assert summary["start_value"] == pytest.approx(22, abs=6)
    with pytest.raises(BadInput, match="continuous"):
        rlrobot.train("gym:CartPole-v1", policy=lambda _: 0)


def test_an_environment_object_keeps_its_wrappers(tmp_path, monkeypatch):
    lake = gymnasium.make("FrozenLake-v1", desc=["SFG"], is_slippery=False)
    env = TransformReward(lake, lambda reward: 7 * reward)
    result = rlrobot.train(env, steps=500, out=(path := tmp_path / "lake.npz"))
    assert result.evaluation.summary["mean_reward"] == 7
    assert rlrobot.evaluate(path).summary["mean_reward"] == 7

    monkeypatch.delitem(gymnasium.registry, result.policy.options["id"])  # As in another process.
    with pytest.raises(BadInput, match="task=env"):
        rlrobot.evaluate(path)
    assert rlrobot.evaluate(path, task=lake).summary["mean_reward"] == 1
    assert rlrobot.train(env, resume=path).total_steps == 1000


def test_an_environment_on_a_port_is_refused():
    import rlrobot.gym

    with pytest.raises(BadInput, match="on a port"):
        rlrobot.train(gymnasium.make("rlrobot/Balance-v0", port="emu://"))
