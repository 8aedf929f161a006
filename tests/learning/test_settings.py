import numpy as np
import pytest

from rlrobot import BadInput
from rlrobot.learning.learners import (
    LEARNERS,
    learner_settings,
    make_learner,
    setting_names,
    unused_settings,
)
from rlrobot.learning.protocol import Transition
from rlrobot.learning.state import saved_state


def applied(defaults, chosen):
    return learner_settings(defaults, chosen, "a test").model_dump(by_alias=True)


@pytest.mark.parametrize(
    ("chosen", "key", "cause"),
    [
        ({"algo": "q-learning", "lambda": 0.5}, "lambda", "td-lambda, q-lambda, actor-critic, but"),
        ({"algo": "adp", "alpha": 0.5}, "alpha", "not of adp"),
        ({"exploration": "softmax", "epsilon": 0.5}, "epsilon", "epsilon-greedy, not softmax"),
        ({"epsilon": 0.5, "temperature": 1}, "temperature", "softmax, not epsilon-greedy"),
        ({"tilings": 4}, "tilings", "discretizer = tiles, not grid"),
        ({"discretizer": "grid", "tiles": [2]}, "tiles", "discretizer = tiles, not grid"),
        ({"algo": "adp", "discretizer": "tiles"}, "discretizer", "needs the discretizer 'grid'"),
        ({"algo": "active-td", "tiles": [2]}, "tiles", "needs the discretizer 'grid'"),
    ],
)
def test_a_chosen_setting_without_effect_is_refused(chosen, key, cause):
    assert unused_settings({}, chosen) == {key}
    with pytest.raises(BadInput, match=f"'{key}' would have no effect: .*{cause}"):
        applied({}, chosen)


def test_a_fixed_policy_takes_no_exploration():
    chosen = {"epsilon": 0.5, "alpha": 0.5}
    assert unused_settings({}, chosen, fixed_policy=True) == {"epsilon"}


def test_a_misspelled_setting_is_refused():
    with pytest.raises(BadInput, match="Did you mean 'alpha'"):
        unused_settings({}, {"alpah": 0.5})


def test_defaults_without_effect_are_dropped():
    defaults = {"lambda": 0.5, "epsilon": 0.3, "discretizer": "tiles", "tilings": 8, "gamma": 0.5}
    settings = applied(defaults, {"algo": "ADP", "exploration": "softmax"})
    assert (settings["algo"], settings["discretizer"], settings["gamma"]) == ("adp", "grid", 0.5)
    assert not settings.keys() & {"lambda", "epsilon", "tilings", "alpha"}
    assert applied({}, settings) == settings


@pytest.mark.parametrize(
    ("defaults", "chosen", "implied"),
    [
        ({}, {"tiles": (2, 2), "tilings": 4}, {"discretizer": "tiles"}),
        ({}, {"temperature": 1.0}, {"exploration": "softmax"}),
        ({"exploration": "softmax"}, {"epsilon": 0.2}, {"exploration": "epsilon-greedy"}),
        ({}, {"r_plus": 2.0, "n_e": 3}, {"exploration": "optimistic"}),
        ({}, {"algo": "bayes-adp", "r_plus": 2.0}, {"exploration": "epsilon-greedy"}),
    ],
)
def test_plain_intent_is_honoured(defaults, chosen, implied):
    assert applied(defaults, chosen).items() >= (chosen | implied).items()


OTHER_VALUES = {
    "n": 2,
    "planning_steps": 1,
    "seed": 1,
    "gamma": 0.5,
    "initial_value": 1.0,
    "exploration": "greedy",
    "epsilon": 0.9,
    "temperature": 5.0,
    "r_plus": 3.0,
    "n_e": 1,
    "alpha": 0.7,
    "lambda": 0.1,
    "traces": "accumulating",
    "actor_lambda": 0.1,
    "backups": 0,
    "prior": 9.0,
}
OF_THE_RUN = {"algo", "steps", "episodes", "discretizer", "tilings", "tiles"}


def state_after_learning(chosen):
    agent, cell = make_learner(learner_settings({}, chosen, "a test"), cells=4, actions=2), 0
    for step in range(1, 61):
        action = agent.act((cell,))
        next_cell = (cell + 1 + action) % 4
        agent.update(Transition((cell,), action, cell - 1.0, (next_cell,), action, False))
        cell = next_cell
        if step % 20 == 0:
            agent.end_episode()
    return np.concatenate([array.ravel()[:100] for array in saved_state(agent).values()])


@pytest.mark.parametrize("algo", LEARNERS)
def test_every_setting_that_is_accepted_changes_what_is_learned(algo):
    assert set(setting_names()) == OTHER_VALUES.keys() | OF_THE_RUN
    for key, value in OTHER_VALUES.items():
        chosen = {"algo": algo, key: value}
        if not unused_settings({}, chosen):
            changed = applied({}, chosen)
            without = {name: changed[name] for name in changed.keys() - {key, "epsilon"}}
            assert (state_after_learning(changed) != state_after_learning(without)).any(), key
