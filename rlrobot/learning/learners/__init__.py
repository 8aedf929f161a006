"""The learners, by the names that `--algo` takes, and the settings that each one runs with."""

from collections.abc import Mapping
from contextlib import nullcontext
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
from rlrobot.usercode import blamed, is_ours, is_reference, referent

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
OWN_PREFIX = "custom:"


def learner_class(algo: Any) -> type[Learner]:
    """From one of our names, or a user's class, or the `FILE.py:NAME` of one."""
    if not isinstance(algo, str) or is_reference(algo):
        return _own_class(referent(algo) if is_reference(algo) else algo)
    if algo.startswith(OWN_PREFIX):
        raise BadInput(
            f"This policy was learned by your own '{algo.removeprefix(OWN_PREFIX)}', and a policy "
            "file holds no code. Give that again: --algo FILE.py:NAME, or in Python algo=."
        )
    name = PREDICTORS.get(algo.lower(), algo.lower())
    if name not in LEARNERS:
        raise BadInput(f"There is no learner '{algo}'. {suggest(algo, [*LEARNERS, *PREDICTORS])}")
    return LEARNERS[name]


def _own_class(kind: Any) -> type[Learner]:
    methods = ("settings_model", "create", "act", "update", "end_episode", "action_values")
    if not (isinstance(kind, type) and all(hasattr(kind, method) for method in methods)):
        raise BadInput(
            f"{getattr(kind, '__name__', kind)!r:.60} is no learner. Give a name such as sarsa, "
            "or a subclass of rlrobot.Learner itself, not an object of it."
        )
    return kind


def learner_name(algo: Any) -> str:
    """What a policy file calls it. That of a user's class leads to no code."""
    if isinstance(algo, str) and not is_reference(algo):
        return algo.lower()
    kind = learner_class(algo)
    ours = (name for name, each in LEARNERS.items() if each is kind)
    return next(ours, OWN_PREFIX + kind.__name__.lower())


def make_learner(
    settings: LearnerSettings, cells: int, actions: int, rest: Rest | None = None, kind: Any = None
) -> Learner:
    check_table_size(cells, actions)
    kind = learner_class(kind or settings.algo)
    with nullcontext() if is_ours(kind) else blamed(kind.__name__):
        learner: Learner = kind.create(Parts(settings, cells, actions, rest))
    return learner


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
    named = {**defaults, **chosen}.get("algo", DEFAULT_ALGO)
    algo, kind = learner_name(named), learner_class(named)
    model = kind.settings_model()
    own = model.key_names()

    reasons = {key: _lacks(algo, key) for key in chosen if key not in own}
    if fixed_policy:
        exploring = [key for key, (switch, _) in model.needs.items() if switch == "exploration"]
        reasons |= dict.fromkeys(["exploration", *exploring], "a fixed policy does not explore")
    values = {**defaults, **model.implied_by(chosen.keys() - reasons.keys())}
    values |= {key: value for key, value in chosen.items() if key not in reasons}
    values["algo"] = algo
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
