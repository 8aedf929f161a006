"""The learners, by the names that `--algo` takes."""

from collections.abc import Callable

from rlrobot.errors import BadInput, suggest
from rlrobot.learning.discretizers import check_table_size
from rlrobot.learning.learners.active_td import ActiveTd
from rlrobot.learning.learners.actor_critic import ActorCritic
from rlrobot.learning.learners.adp import Adp
from rlrobot.learning.learners.bayes_adp import BayesAdp
from rlrobot.learning.learners.double_q import DoubleQ
from rlrobot.learning.learners.monte_carlo import MonteCarlo
from rlrobot.learning.learners.one_step import ExpectedSarsa, QLearning, Sarsa
from rlrobot.learning.learners.q_lambda import QLambda
from rlrobot.learning.learners.td_lambda import TdLambda
from rlrobot.learning.protocol import Learner
from rlrobot.learning.settings import LearnerSettings, Parts

LEARNERS: dict[str, Callable[[Parts], Learner]] = {
    "q-learning": QLearning.create,
    "sarsa": Sarsa.create,
    "td-lambda": TdLambda.create,
    "q-lambda": QLambda.create,
    "expected-sarsa": ExpectedSarsa.create,
    "double-q": DoubleQ.create,
    "monte-carlo": MonteCarlo.create,
    "actor-critic": ActorCritic.create,
    "adp": Adp.create,
    "bayes-adp": BayesAdp.create,
    "active-td": ActiveTd.create,
}
MODEL_LEARNERS = ("adp", "passive-adp", "bayes-adp", "active-td")  # These need a grid.
# What these learners are called where there is one action: to follow a fixed policy.
PREDICTORS = {"td0": "sarsa", "passive-adp": "adp"}


def make_learner(settings: LearnerSettings, cells: int, actions: int) -> Learner:
    algo = PREDICTORS.get(settings.algo, settings.algo)
    if algo not in LEARNERS:
        raise BadInput(f"There is no learner '{algo}'. {suggest(algo, [*LEARNERS, *PREDICTORS])}")
    check_table_size(cells, actions)
    return LEARNERS[algo](Parts(settings, cells, actions))
