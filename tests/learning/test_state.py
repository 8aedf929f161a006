from pathlib import Path

import numpy as np
import pytest

import rlrobot
from rlrobot import BadInput
from rlrobot.learning.learners import LEARNERS, learner_settings, make_learner
from rlrobot.learning.protocol import Transition
from rlrobot.learning.state import counters_held, learns_a_model, restore_state, saved_state

VERSION_1 = Path(__file__).parents[1] / "files" / "version-1"


def learner(algo, cells=3, **chosen):
    return make_learner(learner_settings({"algo": algo}, chosen, "a test"), cells, actions=2)


def taught(algo):
    agent = learner(algo)
    agent.update(Transition((0,), agent.act((0,)), -1.0, (1,), 0, True))
    agent.end_episode()
    return agent


def test_state_has_the_names_of_version_1_files():
    state = rlrobot.load_policy(VERSION_1 / "balance.npz").training.state
    stored = {name for name in state if name.startswith("learner.")}
    assert {f"learner.{name}" for name in saved_state(learner("td-lambda"))} == stored


@pytest.mark.parametrize("algo", LEARNERS)
def test_a_restored_learner_is_the_saved_one(algo):
    stored, agent = saved_state(taught(algo)), learner(algo)
    restore_state(agent, stored, same_seed=True)
    np.testing.assert_equal(saved_state(agent), stored)
    assert agent.table.clock[0] == 1


def test_a_new_seed_keeps_its_own_generators():
    agent, fresh = learner("double-q", seed=1), learner("double-q", seed=1)
    restore_state(agent, saved_state(taught("double-q")), same_seed=False)
    assert agent.lead.any()
    assert agent.generator.word() == fresh.generator.word()
    assert agent.exploration.generator.word() == fresh.exploration.generator.word()


def test_state_that_cannot_be_resumed_is_refused():
    stored = saved_state(taught("adp"))
    with pytest.raises(BadInput, match="does not fit"):
        restore_state(learner("adp", cells=4), stored, same_seed=True)
    generator = {"exploration.generator.words": stored["exploration.generator.words"]}
    with pytest.raises(BadInput, match="holds nothing"):
        restore_state(learner("adp"), generator, same_seed=True)
    stored["counts.targets"][0] = 99
    with pytest.raises(BadInput, match="model is damaged"):
        restore_state(learner("adp"), stored, same_seed=True)


def test_held_counters_stay_while_values_change():
    agent = learner("actor-critic", alpha=0.5)
    with counters_held(agent):
        agent.update(Transition((0,), 1, -1.0, (1,), 0, True))
    assert agent.critic.weights[0, 0] == -0.5
    assert not any(each.visits.any() or each.clock.any() for each in (agent.table, agent.critic))


def test_which_learners_have_a_model():
    having = {algo for algo in LEARNERS if learns_a_model(learner(algo))}
    assert having == {"adp", "bayes-adp", "active-td", "dyna-q"}
