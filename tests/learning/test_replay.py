import numpy as np
import pytest

from rlrobot import BadInput
from rlrobot.learning import replay
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.learners import learner_settings, make_learner
from rlrobot.learning.protocol import Outcome
from rlrobot.learning.replay import Experience, Symmetry

LINE = Grid.with_edges([np.arange(-2.5, 3)])  # A cell for each of -3 to 3.
LEFT, RIGHT = 0, 1


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    monkeypatch.setattr("rlrobot.learning.compiler.compiled", lambda function: function)


def walk_right(reward, missed=None):
    """From 0 to 3, where the episode ends with this reward."""
    experience = Experience(1, 2, {})
    experience.begin((0.0,))
    for x in (1, 2, 3):
        experience.add(RIGHT, Outcome((x,), reward * (x == 3), x == 3, False, x != missed))
    return experience


def replayed(experience, passes=1, mirror=False, **settings):
    settings = {"alpha": 1.0, "gamma": 0.5, "epsilon": 0.0, "lambda": 1.0} | settings
    learner = make_learner(learner_settings(settings, {}, "a test"), LINE.size, 2)
    experience.replay(LINE, learner, passes, Symmetry((-1,), (1, 0)) if mirror else None, seed=0)
    return learner.table


@pytest.mark.parametrize("algo", ["q-learning", "sarsa", "td-lambda", "q-lambda"])
def test_replay_finds_the_values_of_an_episode_and_its_mirror_image(algo):
    table = replayed(walk_right(1.0), passes=3, mirror=True, algo=algo)
    assert table.weights[:, RIGHT].tolist() == [0, 0, 0, 0.25, 0.5, 1, 0]
    assert table.weights[:, LEFT].tolist() == [0, 1, 0.5, 0.25, 0, 0, 0]
    assert not table.visits.any()
    assert not table.clock.any()


def test_only_the_last_mistake_of_an_older_table_is_blamed():
    table = replayed(walk_right(-1.0), passes=3, algo="td-lambda")
    assert table.weights[:, RIGHT].tolist() == [0, 0, 0, 0, 0, -1, 0]


def test_nothing_is_learned_across_a_missed_tick():
    table = replayed(walk_right(1.0, missed=2), passes=5)
    assert table.weights[:, RIGHT].tolist() == [0, 0, 0, 0, 0, 1, 0]


def test_memory_and_work_are_bounded(monkeypatch):
    monkeypatch.setattr(replay, "MAX_ROWS", 3)
    monkeypatch.setattr(replay, "MAX_UPDATES", 2)
    experience = walk_right(1.0)
    table = replayed(experience, passes=1000, algo="q-learning", alpha=0.5)
    assert len(experience.rows()) == 3
    assert table.weights[:, RIGHT].tolist() == [0, 0, 0, 0, 0, 0.5, 0]


@pytest.mark.parametrize("rows", [np.zeros((2, 5)), np.full((2, 4), 2.0), np.full((2, 4), np.nan)])
def test_damaged_episodes_are_refused(rows):
    with pytest.raises(BadInput, match="damaged"):
        Experience(1, 2, {replay.STORED_AS: rows})
