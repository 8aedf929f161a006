"""A user's own robot and task, beginning with the example in the docs."""

import contextlib
import math
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import rlrobot
from rlrobot import BadInput, DeviceFault, DeviceTask
from rlrobot.devices.modelled import ModelledDevice
from rlrobot.robots.textbook_cart.classic import Classic, ClassicOptions

PAGE = Path(__file__).parents[2] / "docs" / "new-robot.md"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    names = {"folder": tmp_path_factory.mktemp("hover")}
    with contextlib.chdir(names["folder"]):
        exec(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], names)
    return SimpleNamespace(**names, policy=names["folder"] / "hover.npz")


def hover(example, **changes):
    given = {
        "simulator": example.ball,
        "actions": [(0.0,), (1.0,)],
        "edges": {"height_m": [0.5]},
        "failed": lambda sensors: abs(sensors.height_m - 0.5) > 0.3,
        "episode_s": 0.5,
    }
    return DeviceTask("hover", **given | changes)


def test_the_example_learns_what_chance_cannot_do(example):
    assert example.judged.success_rate == 1
    assert (example.run.outcome, example.fan) == ("completed", 1)
    assert (example.folder / "hover.csv").read_text().startswith("time_s,height_m,speed_m_s,fan")
    assert (example.folder / "table.png").stat().st_size > 10_000
    policy = example.trained.policy
    backward = policy.stages[0]._replace(weights=-policy.stages[0].weights)
    worst = rlrobot.evaluate(replace(policy, stages=(backward,)), task=example.task, episodes=10)
    assert worst.success_rate == 0


def test_equal_seeds_give_equal_tables_and_rewards_count(example):
    task = hover(example, reward=lambda sensors: 0.5)
    runs = [rlrobot.train(task, steps=20, seed=seed, episode_s=0.2) for seed in (1, 1, 2)]
    first, again, other = (run.policy.training.state["learner.table.weights"] for run in runs)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert runs[0].evaluation.summary["mean_reward"] == 4 * 0.5


@pytest.mark.parametrize("command", [["eval"], ["deploy", "--port", "sim"]])
def test_what_needs_the_code_says_so(example, cli, command):
    finished = cli(command[0], example.policy, *command[1:])
    assert finished.status == 2
    assert "task=task" in finished.err


def test_a_policy_is_not_judged_on_another_robots_task(example):
    with pytest.raises(BadInput, match="trained on"):
        rlrobot.evaluate(example.policy, task=Classic(ClassicOptions()))


def test_it_deploys_on_the_users_robot_if_that_is_like_the_simulator(example):
    opened = []

    def robot(port):
        opened.append(port)
        spec = replace(example.SPEC, period_s=0.1) if port == "slow" else example.SPEC
        return ModelledDevice(spec, example.start, example.advance)

    task = hover(example, robot=robot)
    assert rlrobot.deploy(example.policy, "tube", task=task, seconds=2).outcome == "completed"
    with pytest.raises(BadInput, match="same spec"):
        rlrobot.deploy(example.policy, "slow", task=task)
    assert opened == ["tube", "slow"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"edges": {"height": [0.5]}}, "Did you mean 'height_m'"),
        ({"edges": {"height_m": [0.6, 0.4]}}, "ascending"),
        ({"actions": [(0.0,), (2.0,)]}, "outside the ball's limits"),
        ({"actions": [(0.0, 0.0), (1.0, 1.0)]}, "a finite number for"),
        ({"failed": 0.8}, "callable"),
        ({"failed": None}, "callable"),
        ({"simulator": lambda: None}, "new Device"),
    ],
)
def test_a_faulty_task_is_refused(example, changes, cause):
    with pytest.raises(BadInput, match=cause):
        hover(example, **changes)


def test_training_never_drives_a_physical_robot(example, monkeypatch):
    monkeypatch.setattr(ModelledDevice, "is_physical", True)
    with pytest.raises(BadInput, match="physical"):
        hover(example)


def test_a_model_or_a_reward_that_gives_no_number_is_named(example):
    def broken():
        return ModelledDevice(example.SPEC, example.start, lambda *_: (math.nan, 0.0))

    with pytest.raises(DeviceFault, match="height_m, speed_m_s"):
        rlrobot.train(hover(example, simulator=broken))
    with pytest.raises(BadInput, match="reward must"):
        rlrobot.train(hover(example, reward=lambda sensors: None))


def test_training_goes_on_from_a_file_given_the_task(example):
    resumed = rlrobot.train(example.task, resume=example.policy, steps=10).policy
    assert resumed.training.steps == example.trained.steps + 10
