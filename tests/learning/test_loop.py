import numpy as np
import pytest

from rlrobot.devices.simulated import DevicePlant, SimulatedDevice
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.episodes import Budget
from rlrobot.learning.learners import learner_settings, make_learner
from rlrobot.learning.loop import learn
from rlrobot.learning.player import Player, Stage
from rlrobot.learning.protocol import Outcome
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.stage import CartStage
from rlrobot.training.experiment import Experiment


def table_after(task, *, stepwise, **settings):
    experiment = Experiment.of(task, {"steps": 1500, **settings})
    task = experiment.task
    environment, grid = task.training(RandomGenerator.seeded(3)), task.grid()
    if stepwise:
        device = SimulatedDevice(task.spec, environment.scenario.plant)
        environment = task.environment(environment.scenario._replace(plant=DevicePlant(device)))
    learner = make_learner(experiment.settings, grid.size, 2)
    log = learn(environment, grid, learner, Budget(1000, max_steps=1500), task.measures)
    assert log.steps == 1500
    assert np.count_nonzero(learner.action_values()) > 20
    return learner.action_values()


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("balance", {"algo": "td-lambda"}),
        ("classic", {"algo": "q-learning"}),
        ("classic", {"algo": "sarsa", "exploration": "softmax"}),
    ],
)
def test_fused_and_stepwise_runs_give_the_same_table(task, settings):
    fused = table_after(task, stepwise=False, **settings)
    assert np.array_equal(fused, table_after(task, stepwise=True, **settings))


def test_lambda_zero_is_sarsa():
    traced = table_after("classic", stepwise=True, algo="td-lambda", lambda_=0)
    assert np.array_equal(traced, table_after("classic", stepwise=True, algo="sarsa"))


class OneStepWorld:
    """Goes from cell 0 to cell 1 for a reward of -1."""

    def __init__(self, **ending):
        self.ending = {"terminated": False, "truncated": False, "intact": True} | ending

    def reset(self):
        return (0.0,)

    def step(self, action):
        return Outcome((1.0,), -1.0, **self.ending)

    def conclude(self, last, measures):
        return False


@pytest.mark.parametrize("algo", ["q-learning", "sarsa", "td-lambda"])
@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ({"terminated": True}, -1),
        ({"truncated": True}, -1 + 0.5 * 10),
        ({"terminated": True, "intact": False}, 10),
    ],
    ids=["a failure is final", "a time limit bootstraps", "a missed tick teaches nothing"],
)
def test_how_an_episode_ends(algo, ending, expected):
    settings = learner_settings({"alpha": 1, "gamma": 0.5, "initial_value": 10}, {"algo": algo}, "")
    learner = make_learner(settings, cells=2, actions=1)
    learn(OneStepWorld(**ending), Grid.with_edges([[0.5]]), learner, Budget(episodes=1))
    assert learner.action_values()[0, 0] == expected


def test_a_player_holds_actions_and_hands_over_with_hysteresis():
    grid, actions = Grid.with_edges([[0.0]]), np.array([[-1.0], [1.0]])
    outer = Stage.everywhere(grid, np.eye(2), actions, ticks=2)
    inner = Stage(grid, np.eye(2), actions, 1, enter=np.array([1.0]), stay=np.array([2.0]))
    player = Player.of((outer, inner))
    chosen = [player.choose((value,), 1) for value in (5.0, -5.0, -1.5, 0.5, -1.5, 2.5)]
    assert chosen == [1, 1, 0, 3, 2, 1]


def test_a_player_keeps_up_its_action_while_the_watched_feature_stands_still():
    grid, actions = Grid.with_edges([[0.0]] + [[]] * 5), np.array([[-1.0], [1.0]])
    stage = CartStage.of(Stage.everywhere(grid, np.eye(2), actions), watched=1, patience=3)
    player = Player.of((stage,))

    def choose(position, watched, ticks=1):
        return player.choose((position, watched, 0.0, 0.0, 0.0, 1.0), ticks)

    assert list(map(choose, [1.0, -1.0] * 4, [7.0] * 7 + [8.0])) == [1, 0, 1, 1, 1, 1, 1, 0]
    assert choose(1.0, 8.0, ticks=3) == 0
    player.reset()
    assert choose(1.0, 8.0) == 1
