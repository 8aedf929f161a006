"""The learners, by the names that `--algo` takes."""

from collections.abc import Callable

from rlrobot.errors import BadInput, suggest
from rlrobot.learning.discretizers import check_table_size
from rlrobot.learning.learners.one_step import QLearning, Sarsa
from rlrobot.learning.learners.q_lambda import QLambda
from rlrobot.learning.learners.td_lambda import TdLambda
from rlrobot.learning.protocol import Learner
from rlrobot.learning.settings import LearnerSettings, Parts

LEARNERS: dict[str, Callable[[Parts], Learner]] = {
    "q-learning": QLearning.create,
    "sarsa": Sarsa.create,
    "td-lambda": TdLambda.create,
    "q-lambda": QLambda.create,
}


def make_learner(settings: LearnerSettings, cells: int, actions: int) -> Learner:
    if settings.algo not in LEARNERS:
        raise BadInput(f"There is no learner '{settings.algo}'. {suggest(settings.algo, LEARNERS)}")
    check_table_size(cells, actions)
    return LEARNERS[settings.algo](Parts(settings, cells, actions))
