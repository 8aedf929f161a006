"""A user's own controller, learner, reward and compiled robot, beginning with examples/."""

import json
import math
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot import BadInput, DeviceFault, DeviceTask, ModelledDevice, registry
from rlrobot.gym import RobotEnv
from rlrobot.usercode import referent

EXAMPLES = Path(__file__).parents[1] / "examples"
PD, CAUTIOUS = f"{EXAMPLES}/own_controller.py:Pd", f"{EXAMPLES}/own_learner.py:Cautious"
ROBOT, REWARD = f"{EXAMPLES}/own_robot.py", f"{EXAMPLES}/own_reward.py"
HOVER = f"{ROBOT}:hover"


def table(result):
    return result.policy.training.state["learner.table.weights"]


def ball(**changes):
    return DeviceTask("hover", **referent(f"{ROBOT}:BALL") | changes)


class Scripted:
    period_s = 0.02

    def __init__(self, answer):
        self.answer = answer

    def reset(self):
        self.steps = 0

    def step(self, sensors, ticks=1):
        self.steps += 1
        return (0.0,) if self.steps < 5 else self.answer()


def test_a_controller_is_judged_and_drawn(cli, tmp_path):
    assert json.loads(cli("eval", PD, "--episodes", "10", "--json").out)["success_rate"] == 1
    assert rlrobot.evaluate(Scripted(lambda: (0.0,)), episodes=10).success_rate == 0
    assert rlrobot.deploy(PD, "sim", seconds=2).outcome == "completed"
    with pytest.raises(BadInput, match="no attribute `target`"):
        rlrobot.deploy(PD, "sim", target=0.05)
    with Image.open(rlrobot.show(PD, out=tmp_path / "pd.gif", seconds=0.5).path) as film:
        assert film.n_frames > 5


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: (math.nan,), "finite number"),
        (lambda: 0.5, "returned 0.5"),
        (lambda: time.sleep(0.3) or (0.0,), "too slow"),
        (lambda: time.sleep(0.025) or (0.0,), "too slow"),
    ],
)
def test_a_faulty_controller_is_stopped_and_found(answer, cause, tmp_path):
    run = rlrobot.deploy(Scripted(answer), "sim", seconds=2, record=tmp_path / "run.csv")
    assert (run.outcome, run.recording) == ("fault", tmp_path / "run.csv")
    assert cause in run.fault
    assert "test_own_code.py" in run.fault


def test_an_error_leaves_the_compiled_loop_with_its_line():
    with pytest.raises(DeviceFault, match=r"(?s)ZeroDivisionError.*1 / 0"):
        rlrobot.evaluate(Scripted(lambda: 1 / 0))


@pytest.mark.parametrize(
    ("given", "cause"),
    [(PD[:-1], "defines no 'P'"), ("no.py:Pd", "no file"), (PD[:-3], ":NAME"), (3, "lacks")],
)
def test_what_is_no_controller_is_refused(given, cause):
    with pytest.raises(BadInput, match=cause):
        rlrobot.evaluate(given)


class Plain(rlrobot.Learner):
    alpha: float = 0.25

    def setup(self):
        self.updates = np.zeros(1)

    def update(self, step):
        self.updates = self.updates + 1
        error = step.reward + self.gamma * self.future(step) - self.q[step.cells, step.action]
        self.q[step.cells, step.action] += self.alpha * error


def test_own_learners_reduce_to_q_learning():
    def learned(**options):
        return table(rlrobot.train(HOVER, steps=3000, **options))

    expected = learned(algo="q-learning", alpha=0.25)
    assert np.array_equal(learned(algo=Plain), expected)
    assert np.array_equal(learned(algo=CAUTIOUS, trust=1, alpha=0.25), expected)
    assert np.array_equal(learned(algo=CAUTIOUS, trust=1, alpha=0.25, compiled=False), expected)
    assert not np.array_equal(learned(algo=CAUTIOUS, alpha=0.25), expected)


def test_a_learner_resumes_with_its_arrays_and_settings_and_learns_on_a_port(tmp_path):
    path = rlrobot.train(HOVER, algo=Plain, alpha=0.5, steps=100, out=tmp_path / "a.npz").path
    with pytest.raises(BadInput, match="--algo"):
        rlrobot.train(HOVER, resume=path)
    training = rlrobot.train(HOVER, algo=Plain, resume=path, steps=50).policy.training
    assert (training.state["learner.updates"], training.settings["alpha"]) == (150, 0.5)
    assert table(rlrobot.train(HOVER, algo=Plain, port="sim", episodes=2)).any()


class Allocating(rlrobot.Learner):
    @rlrobot.kernel
    def update(self, step):
        self.q[0] = np.zeros(2)


class Assigning(rlrobot.Learner):
    @rlrobot.kernel
    def update(self, step):
        self.gamma = 0.5


class Overreaching(rlrobot.Learner):
    @rlrobot.kernel
    def update(self, step):
        self.q[10_000, 0] = 1.0


class Overacting(Plain):
    def act(self, cells):
        return 2


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (Allocating, r"(?s)Allocating.update.*line \d+.*np.zeros.*may not allocate"),
        (Assigning, r"(?s)Assigning.update.*line \d+.*may not set"),
        (Overreaching, "Overreaching.*out of bounds"),
        (Overacting, "Overacting.act.*returned 2"),
    ],
)
def test_a_broken_rule_is_reported(learner, cause):
    with pytest.raises(rlrobot.RlrobotError, match=cause):
        rlrobot.train(HOVER, algo=learner, steps=10)


def test_own_code_is_compared_alike_on_one_core_and_on_two():
    class Bang:
        period_s = 0.05

        def reset(self):
            pass

        def step(self, sensors, ticks=1):
            return (float(sensors[0] + 0.3 * sensors[1] < 0.5),)

    algos = [CAUTIOUS, Plain, Bang()]
    one, two = (
        rlrobot.compare(HOVER, algos, steps=300, seeds=2, trust=0.9, jobs=jobs) for jobs in (1, 2)
    )
    assert one.rows() == two.rows()
    assert (len(one.standings), one.standings[0].name, one.standings[0].success.mean) == (
        3,
        "Bang",
        1,
    )


def test_a_reward_moves_the_cart_and_its_policy_needs_no_code(tmp_path):
    path = rlrobot.train(f"{REWARD}:aside", steps=1_000_000, out=tmp_path / "aside.npz").path
    rlrobot.deploy(path, "sim", seconds=20, record=tmp_path / "run.csv", allow_unfit=True)
    positions = np.genfromtxt(tmp_path / "run.csv", delimiter=",", names=True)["position_m"]
    assert positions[300:].mean() == pytest.approx(0.05, abs=0.03)
    with pytest.raises(BadInput, match="another reward"):
        rlrobot.train("balance", resume=path)


def test_a_reward_sees_the_state_in_si_units_and_the_command():
    task = rlrobot.customize("walk", reward=lambda at, command: at.stance_rad + command.hip_n_m)
    env = RobotEnv(task)
    env.reset(seed=0)
    observation, reward, *_ = env.step(0)
    assert reward == pytest.approx(observation[0] + task.actions[0, 0])
    for name in ("brisk", "frugal"):
        env = RobotEnv(f"{REWARD}:{name}")
        env.reset(seed=0)
        assert (env.step(0)[1] > 0) == (name == "brisk")


def test_a_policy_with_features_runs_given_its_task(tmp_path, cli):
    edges = {"ahead": [-0.01, 0, 0.01], "position": [0]}
    task = rlrobot.customize("balance", features={"ahead": lambda at: at.lean}, edges=edges)
    trained = rlrobot.train(task, steps=5000, out=(path := tmp_path / "ahead.npz"))
    assert trained.policy.stages[0].weights.shape[0] == 8
    assert rlrobot.evaluate(path, task=task).summary == trained.evaluation.summary
    assert "--task" in cli("eval", path).err
    assert rlrobot.deploy(path, "sim", task=task, seconds=1, allow_unfit=True).fault is None
    assert rlrobot.train(task, resume=path, steps=100).total_steps == trained.total_steps + 100


def test_a_feature_follows_the_tasks_own():
    assert RobotEnv(f"{REWARD}:pumping").reset(seed=0)[0][-1] == pytest.approx(-2, abs=0.01)


def drifting(state, command, random):
    noise = np.array(
        [random.normal(), random.integers(0, 3), random.exponential(), random.random()]
    )
    return state + 0.01 * np.array([noise.sum() - 2.5, command[0]])


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"goal": lambda at: at.height_m > 0.7, "reward": lambda at, command: -0.01 * command.fan},
        {
            "simulator": lambda: ModelledDevice(
                referent(f"{ROBOT}:SPEC"), lambda random: random.uniform(0.4, 0.6, 2), drifting
            ),
            "reward": lambda at: at.height_m,
        },
    ],
)
def test_a_compiled_task_gives_the_same_table(changes):
    fast, slow = (rlrobot.train(ball(**changes, compiled=how), steps=1500) for how in (True, False))
    assert table(fast).any()
    assert np.array_equal(table(fast), table(slow))
    assert fast.evaluation.summary == slow.evaluation.summary


def test_a_goal_is_a_success_and_time_running_out_is_none():
    trained = rlrobot.train(f"{ROBOT}:climb", steps=300_000)
    assert trained.success_rate > 0.9
    assert trained.evaluation.summary["mean_steps"] < 60
    run = rlrobot.deploy(trained.policy, "sim", task=f"{ROBOT}:climb", allow_unfit=True)
    assert (run.outcome, run.seconds < 3) == ("completed", True)
    never = ball(goal=lambda at: False, failed=None, compiled=False, episode_s=0.1)
    assert rlrobot.train(never, steps=10).success_rate == 0


def test_what_cannot_be_compiled_is_named():
    def failed(sensors):
        return json.loads("false")

    with pytest.raises(BadInput, match=r"(?s)failed.*line \d+.*json.loads"):
        rlrobot.train(ball(failed=failed))


def test_a_task_in_a_file_is_trained_and_drawn_from_the_command_line(cli, tmp_path):
    path, gif = tmp_path / "hover.npz", tmp_path / "hover.gif"
    assert json.loads(cli("train", HOVER, "--out", path, "--json").out)["success_rate"] == 1
    assert "--task" in cli("show", path, "--out", gif).err
    assert cli("show", path, "--task", HOVER, "--out", gif, "--seconds", "1").status == 0
    with Image.open(gif) as film:
        assert film.n_frames > 10
    env = RobotEnv(HOVER, render_mode="rgb_array")
    env.reset(seed=0)
    assert (env.render() == (0xD9, 0x48, 0x0F)).all(axis=2).any()


def test_a_robot_in_a_file_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "ROBOTS", before := list(registry.ROBOTS))
    monkeypatch.setattr("rlrobot.robot.ROBOTS", before)
    balloon = f"{Path(__file__).with_name('test_own_robot.py')}:Balloon"
    path = rlrobot.train(balloon, out=tmp_path / "a.npz").path
    before.pop()
    assert rlrobot.evaluate(path, task=balloon).success_rate > 0.9
