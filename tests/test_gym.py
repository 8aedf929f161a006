import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlrobot
import rlrobot.gym


def test_each_robot_is_registered():
    names = {"Balance", "SwingUp", "Walk", "Classic"}
    assert {f"rlrobot/{name}-v0" for name in names} <= gymnasium.registry.keys()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("env_id", rlrobot.gym.IDS.values())
def test_a_simulated_robot_passes_the_checker(env_id):
    env = gymnasium.make(env_id).unwrapped
    assert not env.spec.nondeterministic
    check_env(env)


def test_the_serial_cart_passes_the_checker_and_stops_at_a_fall():
    with gymnasium.make("rlrobot/Balance-v0", port="emu://") as env:
        check_env(env.unwrapped)
        env.reset()
        while not (step := env.step(1))[2]:
            pass
        assert (step[1], step[4]["is_success"]) == (-1, False)
        board = env.unwrapped._device.board
        board.watch()
        assert board.watch().duty == 0
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(1)


def test_classic_is_cartpole():
    ours, theirs = gymnasium.make("rlrobot/Classic-v0"), gymnasium.make("CartPole-v1")
    theirs.reset()
    theirs.unwrapped.state = ours.reset(seed=1)[0].astype(float)
    ended = False
    while not ended:
        (seen, _, ended, *_), (expected, _, expected_end, *_) = ours.step(0), theirs.step(0)
        assert seen == pytest.approx(expected, abs=1e-5)
        assert ended == expected_end


def test_a_time_limit_truncates_and_a_wrong_action_is_refused():
    env = gymnasium.make("rlrobot/Classic-v0", seconds=0.04)
    env.reset(seed=0)
    with pytest.raises(rlrobot.BadInput, match="from 0 to 1"):
        env.step(-1)
    assert [env.step(action)[2:4] for action in (0, 1)] == [(False, False), (False, True)]


def test_planning_on_published_models(cli):
    lake = cli("solve", "gym:FrozenLake-v1", "--gamma", 1, "--json").json
    assert lake["values"][0] == pytest.approx(14 / 17, abs=1e-6)
    assert lake["policy"][:6] == [0, 3, 3, 3, 0, None]
    assert "← ↑ ↑ ↑\n← H " in cli("solve", "gym:FrozenLake-v1").out
    ours, theirs = rlrobot.solve("cliff"), rlrobot.solve("gym:CliffWalking-v1", gamma=1)
    assert theirs.values[:37] == pytest.approx(ours.values[:37])


def test_learning_on_a_discrete_environment(cli):
    options = "--algo adp --exploration optimistic --set n_e=1 --set make={is_slippery=false}"
    result = cli("train", "gym:FrozenLake-v1", *options.split(), "--steps", 1500, "--json").json
    assert (result["success_rate"], result["mean_steps"], result["policy_loss"]) == (1, 6, 0)
    assert cli("eval", "policy.npz", "--json").json["success_rate"] == 1


class Needle(gymnasium.Env):
    """Pays for naming the sign of a number, with the actions 5 and 6."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = gymnasium.spaces.Discrete(2, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.number = self.np_random.choice([-30.0, -20.0, 20.0, 30.0], 1)
        return self.number, {}

    def step(self, action):
        assert action in self.action_space
        return self.number, float((action == 6) == (self.number[0] > 0)), True, False, {}


gymnasium.register("Needle-v0", Needle, reward_threshold=1)


def test_learning_on_an_unbounded_box_is_the_same_compiled_or_not():
    policies = []
    for compiled in (False, True):
        policies.append(
            rlrobot.train(
                "gym:Needle-v0", steps=600, epsilon=0.5, algo="sarsa", compiled=compiled
            ).policy
        )
    assert np.array_equal(*(policy.stages[0].weights for policy in policies))
    controller = policies[0].controller()
    assert [controller.step([number]) for number in (-20, 30)] == [(5,), (6,)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train gym:Pendulum-v1", "Discrete action space"),
        ("train gym:Nowhere-v0", "cannot make"),
        ("train gym:this:Env-v0", "names a module"),
        ("train gym:rlrobot/Balance-v0 --set make={port='emu://'}", "no port"),
        ("train gym:CartPole-v1 --set bins=1000", "too large"),
        ("solve gym:Blackjack-v1", "no model"),
    ],
)
def test_what_cannot_be_used_is_refused(cli, arguments, cause):
    status, _, message = cli(*arguments.split())
    assert status == 2
    assert cause in message


def test_a_large_observation_is_refused(monkeypatch):
    monkeypatch.setattr(Needle, "observation_space", gymnasium.spaces.Box(0, 1, (84, 84)))
    with pytest.raises(rlrobot.BadInput, match="at most 8 numbers"):
        rlrobot.train("gym:Needle-v0")
