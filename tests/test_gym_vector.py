import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import rlrobot
import rlrobot.gym
from rlrobot.gym.vector import RobotVectorEnv

CLASSIC = "rlrobot/Classic-v0"


def assert_same_steps(ours, theirs, steps):
    """Returns how many episodes were terminated, and how many truncated."""
    endings = np.zeros(2)
    shape = steps, ours.num_envs
    for actions in np.random.default_rng(0).integers(ours.single_action_space.n, size=shape):
        step, expected = ours.step(actions), theirs.step(actions)
        if step[4].keys() > expected[4].keys():  # Every copy was reset.
            assert not (step[4].pop("missed_tick") | step[4].pop("_missed_tick")).any()
        assert data_equivalence(step, expected, exact=True)
        endings += step[2].sum(), step[3].sum()
    return endings


@pytest.mark.parametrize("env_id", rlrobot.gym.IDS.values())
def test_a_vector_and_compiled_environments_give_the_episodes_of_plain_python(env_id):
    for mode, kind in ((None, RobotVectorEnv), ("sync", gymnasium.vector.SyncVectorEnv)):
        ours = gymnasium.make_vec(env_id, 3, mode, seconds=0.6)
        plain = gymnasium.make_vec(env_id, 3, "sync", seconds=0.6, compiled=False)
        assert type(ours) is kind
        assert ours.observation_space == plain.observation_space
        assert ours.action_space == plain.action_space
        for seed in (5, None, [9, None, 2]):
            assert data_equivalence(ours.reset(seed=seed), plain.reset(seed=seed), exact=True)
            assert assert_same_steps(ours, plain, 70).sum() >= 3


def test_a_mask_resets_only_its_copies():
    both = [gymnasium.make_vec(CLASSIC, 3, mode, seconds=0.4) for mode in (None, "sync")]
    for envs in both:
        envs.reset(seed=0)
    for turn in range(30):
        assert_same_steps(*both, 7)
        seen = [envs.reset(options={"reset_mask": np.arange(3) == turn % 3})[0] for envs in both]
        assert np.array_equal(*seen)
    assert assert_same_steps(*both, 200).all()


@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_copy_goes_on_as_the_original_does(mode):
    envs = gymnasium.make_vec(CLASSIC, 2, mode)
    envs.reset(seed=1)
    original = envs if mode is None else envs.envs[0].unwrapped
    action = [0, 1] if mode is None else 0
    copies = copy.deepcopy(original), pickle.loads(pickle.dumps(original))
    for _ in range(3):
        expected = original.step(action)
        assert all(data_equivalence(each.step(action), expected, exact=True) for each in copies)


def test_wrong_use_is_refused_and_moves_nothing():
    envs, untouched = (gymnasium.make_vec(CLASSIC, 2) for _ in range(2))
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step([0, 0])
    envs.reset(seed=0)
    untouched.reset(seed=0)
    for actions in ([0, 2], [0, -1], [0], 0, [0.0, 1.0]):
        with pytest.raises(rlrobot.BadInput, match="should be"):
            envs.step(actions)
    with pytest.raises(rlrobot.BadInput, match="each of 2 copies"):
        envs.reset(seed=[1])
    assert_same_steps(envs, untouched, 5)
    with pytest.raises(rlrobot.BadInput, match="num_envs"):
        gymnasium.make_vec(CLASSIC, 0)


def test_drawing_and_a_step_limit_work_in_a_vector():
    envs = gymnasium.make_vec(CLASSIC, 2, render_mode="rgb_array", max_episode_steps=1)
    envs.reset(seed=0)
    assert envs.step(np.array([0, 1]))[3].all()
    assert [frame.ndim for frame in envs.render()] == [3, 3]
