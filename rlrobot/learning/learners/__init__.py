"""The learners, by the names that `--algo` takes, and the settings that each one runs with."""

from collections.abc import Mapping
from typing import Any

from rlrobot.errors import BadInput, suggest
from rlrobot.learning.discretizers import check_table_size
from rlrobot.learning.exploration import Rest
from rlrobot.learning.learners.active_td import ActiveTd
from rlrobot.learning.learners.actor_critic import ActorCritic
from rlrobot.learning.learners.adp import Adp
from rlrobot.learning.learners.bayes_adp import BayesAdp
from rlrobot.learning.learners.double_q import DoubleQ
from rlrobot.learning.learners.dyna_q import DynaQ
from rlrobot.learning.learners.monte_carlo import MonteCarlo
from rlrobot.learning.learners.n_step import NStepSarsa
from rlrobot.learning.learners.one_step import ExpectedSarsa, QLearning, Sarsa
from rlrobot.learning.learners.q_lambda import QLambda
from rlrobot.learning.learners.td_lambda import TdLambda
from rlrobot.learning.protocol import Learner
from rlrobot.learning.settings import DEFAULT_ALGO, LearnerSettings, Parts
from rlrobot.learning.state import learns_a_model

LEARNERS: dict[str, type[Learner]] = {
    "q-learning": QLearning,
    "sarsa": Sarsa,
    "td-lambda": TdLambda,
    "q-lambda": QLambda,
    "expected-sarsa": ExpectedSarsa,
    "n-step-sarsa": NStepSarsa,
    "double-q": DoubleQ,
    "monte-carlo": MonteCarlo,
    "actor-critic": ActorCritic,
    "dyna-q": DynaQ,
    "adp": Adp,
    "bayes-adp": BayesAdp,
    "active-td": ActiveTd,
}
# What these learners are called where there is one action: to follow a fixed policy.
PREDICTORS = {"td0": "sarsa", "n-step-td": "n-step-sarsa", "passive-adp": "adp"}


def learner_class(algo: str) -> type[Learner]:
    name = PREDICTORS.get(algo, algo)
    if name not in LEARNERS:
        raise BadInput(f"There is no learner '{algo}'. {suggest(algo, [*LEARNERS, *PREDICTORS])}")
    return LEARNERS[name]


def make_learner(
    settings: LearnerSettings, cells: int, actions: int, rest: Rest | None = None
) -> Learner:
    check_table_size(cells, actions)
    return learner_class(settings.algo).create(Parts(settings, cells, actions, rest))


def setting_names() -> list[str]:
    """Every key that any learner has."""
    models = (kind.settings_model() for kind in LEARNERS.values())
    return list(dict.fromkeys(key for model in models for key in model.key_names()))


def learner_settings(
    defaults: Mapping[str, Any],
    chosen: Mapping[str, Any],
    source: object,
    *,
    fixed_policy: bool = False,
) -> LearnerSettings:
    """`chosen` laid over `defaults`. Whatever has no effect is refused if chosen, or else dropped.

    Under a `fixed_policy` there is one action, and so nothing to explore.
    """
    settings, unused = _resolved(defaults, chosen, source, fixed_policy)
    if unused:
        lines = (f"  '{key}' would have no effect: {reason}." for key, reason in unused.items())
        raise BadInput("\n".join([f"Cannot use {source}:", *lines]))
    return settings


def unused_settings(
    defaults: Mapping[str, Any], chosen: Mapping[str, Any], *, fixed_policy: bool = False
) -> set[str]:
    """The keys of `chosen` that `learner_settings` would refuse for having no effect."""
    return set(_resolved(defaults, chosen, "these settings", fixed_policy)[1])


def _resolved(
    defaults: Mapping[str, Any], chosen: Mapping[str, Any], source: object, fixed_policy: bool
) -> tuple[LearnerSettings, dict[str, str]]:
    """The settings, and the reason for each chosen key that they leave out."""
    algo = str({**defaults, **chosen}.get("algo", DEFAULT_ALGO)).lower()
    kind = learner_class(algo)
    model = kind.settings_model()
    own = model.key_names()

    reasons = {key: _lacks(algo, key) for key in chosen if key not in own}
    if fixed_policy:
        exploring = [key for key, (switch, _) in model.needs.items() if switch == "exploration"]
        reasons |= dict.fromkeys(["exploration", *exploring], "a fixed policy does not explore")
    values = {**defaults, **model.implied_by(chosen.keys() - reasons.keys())}
    values |= {key: value for key, value in chosen.items() if key not in reasons}
    if learns_a_model(kind):
        values["discretizer"] = "grid"
        needs_a_grid = f"{algo} counts moves between states, so it needs the discretizer 'grid'"
        reasons |= dict.fromkeys(["tiles", "tilings"], needs_a_grid)
        if str(chosen.get("discretizer", "grid")).lower() != "grid":
            reasons["discretizer"] = needs_a_grid

    settings = model.checked({key: values[key] for key in own if key in values}, source)
    reasons = settings.idle() | reasons
    return settings, {key: reasons[key] for key in chosen if key in reasons}


def _lacks(algo: str, key: str) -> str:
    having = [name for name, kind in LEARNERS.items() if key in kind.settings_model().key_names()]
    if not having:
        raise BadInput(f"No learner has a setting '{key}'. {suggest(key, setting_names())}")
    return f"it is a setting of {', '.join(having)}, but not of {algo}"
