"""A robot that is defined wholly here works with every command."""

from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot import Channel, DeviceSpec, registry
from rlrobot.kernels import is_kernel, kernel
from rlrobot.learning.discretizers import Grid
from rlrobot.plots.scene import ACCENT, Circle, Line, Scene, View
from rlrobot.randomness import RandomGenerator
from rlrobot.settings import Settings
from rlrobot.tasks.task import Feature, RobotTask, Trial

SENSORS = Channel("height_m", "m"), Channel("speed_m_s", "m/s")
SPEC = DeviceSpec("balloon", SENSORS, (Channel("burner", "", -1, 1),), period_s=0.1)
ACTIONS = [[-1.0], [1.0]]
EDGES = {"height_m": [-0.3, 0, 0.3], "speed_m_s": [-0.3, 0, 0.3]}


class Parameters(Settings):
    lift_m_s2: float = 1.0


class HoverOptions(Settings):
    rig: Parameters = Parameters()


class Simulator(NamedTuple):
    lift_m_s2: float
    state: np.ndarray
    generator: RandomGenerator

    @kernel
    def restart(self):
        self.state[0], self.state[1] = self.generator.between(-0.3, 0.3), 0.0
        return self.state[0], self.state[1]

    @kernel
    def advance(self, command):
        self.state[1] += 0.1 * (self.lift_m_s2 * command[0] + self.generator.between(-0.3, 0.3))
        self.state[0] += 0.1 * self.state[1]
        return (self.state[0], self.state[1]), 1

    @kernel
    def was_obeyed(self):
        return True

    @kernel
    def finish(self, measures):
        pass


class StayWithin(NamedTuple):
    limit_m: float

    @kernel
    def begin(self, sensors):
        pass

    @kernel
    def judge(self, sensors, ticks, command):
        failed = abs(sensors[0]) > self.limit_m
        return (-1.0 if failed else 0.0), failed

    @kernel
    def succeeded(self, last):
        return last.truncated


class Hover(RobotTask):
    name = "hover"
    options_model = HoverOptions
    spec = SPEC
    actions = np.array(ACTIONS)
    features = Feature("height", "m"), Feature("speed", "m/s")
    validation = evaluation = Trial(episodes=50, seconds=20.0)

    def grid(self):
        return Grid.with_edges(list(EDGES.values()))

    def learner_defaults(self, algo):
        return {"steps": 50_000, "alpha": "decay:0.2:0.01", "epsilon": "decay:0.1:0"}

    def rules(self):
        return StayWithin(1.0)

    def simulator(self, generator):
        return Simulator(self.options.rig.lift_m_s2, np.zeros(2), generator)

    def training(self, generator):
        return self.environment(self.trial(generator, 20.0))


class Balloon(rlrobot.Robot):
    name = "balloon"
    tasks = (Hover,)

    def drawing(self, task):
        def scene(signals):
            shapes = [Line([(0, -1), (0, 1)], 0.02), Circle((0, signals["height_m"]), 0.2, ACCENT)]
            return Scene(shapes, View(-1, 1, -1.2, 1.2))

        return scene


@pytest.fixture(scope="module", autouse=True)
def registered():
    before = list(registry.ROBOTS)
    rlrobot.register(Balloon())
    yield
    registry.ROBOTS[:] = before


@pytest.fixture(scope="module")
def policy(registered, tmp_path_factory):
    path = tmp_path_factory.mktemp("balloon") / "hover.npz"
    assert is_kernel(Hover(HoverOptions()).training(RandomGenerator.seeded(0)))
    rlrobot.train("hover", out=path, compiled=True)
    return path


def balloon_heights_m(gif):
    """Where each frame has the balloon, with a frame that is held counted again."""
    heights = []
    with Image.open(gif) as film:
        for frame in range(film.n_frames):
            film.seek(frame)
            rows, _ = np.nonzero((np.array(film.convert("RGB")) == (0xD9, 0x48, 0x0F)).all(axis=2))
            height_m = 1.2 - 2.4 * (rows.mean() + 0.5) / film.height
            heights += [height_m] * (film.info["duration"] // 40)
    return heights


def test_it_learns_what_an_untrained_table_cannot_do(policy):
    untrained = rlrobot.train("hover", steps=1).policy
    assert rlrobot.evaluate(untrained, seed=7).success_rate < 0.1
    assert rlrobot.evaluate(policy, seed=7).success_rate > 0.9
    assert rlrobot.evaluate(policy, rig=Parameters(lift_m_s2=0.01)).success_rate < 0.5


def test_it_is_deployed_recorded_and_drawn(policy, tmp_path):
    recording = tmp_path / "run.csv"
    assert rlrobot.deploy(policy, "sim", seconds=4, record=recording).outcome == "completed"
    rows = np.genfromtxt(recording, delimiter=",", names=True)
    assert (rows.dtype.names[:4], len(rows)) == (("time_s", "height_m", "speed_m_s", "burner"), 41)
    for source in (policy, recording):
        with Image.open(rlrobot.show(source, out=tmp_path / "a.png").path) as still:
            assert still.format == "PNG"
        heights = balloon_heights_m(rlrobot.show(source, out=tmp_path / "a.gif", seconds=4).path)
        assert heights[::5] == pytest.approx(rows["height_m"][::2], abs=0.01)


def test_gymnasium_renders_it():
    from rlrobot.gym import RobotEnv

    env = RobotEnv("hover", render_mode="rgb_array")
    env.reset(seed=0)
    assert (env.render() == (0xD9, 0x48, 0x0F)).all(axis=2).any()


def test_it_learns_on_the_port_sim():
    result = rlrobot.train("hover", port="sim")
    assert result.policy.training.on_hardware
    assert rlrobot.evaluate(result.policy, seed=7).success_rate > 0.5


def test_a_device_task_learns_on_its_own_port(tmp_path):
    commands = {"simulator": 0, "COM9": 0}

    def balloon(port):
        def advance(state, command, random):
            commands[port] += 1
            speed = state[1] + 0.1 * (command[0] + random.uniform(-0.3, 0.3))
            return state[0] + 0.1 * speed, speed

        return rlrobot.ModelledDevice(SPEC, lambda random: (random.uniform(-0.3, 0.3), 0), advance)

    task = rlrobot.DeviceTask(
        "own",
        simulator=lambda: balloon("simulator"),
        robot=balloon,
        actions=ACTIONS,
        edges=EDGES,
        failed=lambda sensors: abs(sensors.height_m) > 1,
        episode_s=20,
    )
    learned = rlrobot.train(task, port="COM9").policy
    assert commands["COM9"] >= learned.training.steps > 200
    assert rlrobot.evaluate(learned, task=task, seed=7).success_rate > 0.5
    with pytest.raises(rlrobot.BadInput, match="No drawing"):
        rlrobot.show(learned, out=tmp_path / "own.gif")
