"""The interfaces of the learning loop: the environment and the learner."""

from typing import Any, NamedTuple, Protocol, Self

from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.settings import LearnerSettings, Parts


class Outcome(NamedTuple):
    observation: Numbers
    reward: float
    terminated: bool  # A terminal state was reached: no reward follows.
    truncated: bool  # Time is up, though the episode could go on.
    intact: bool  # The command was obeyed and no tick was missed, so it can be learned from.


class Environment(Protocol):
    def reset(self) -> Numbers:
        """Begin an episode, and return its first observation."""

    def step(self, action: int) -> Outcome: ...

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        """End the episode, write the task's own measures, and say whether it was a success."""


class Transition(NamedTuple):
    cells: Cells
    action: int
    reward: float
    next_cells: Cells
    next_action: int
    terminated: bool


class Learner(Protocol):
    """A named tuple of arrays and parts. `act`, `update` and `end_episode` are kernels.

    Its fields declare their roles: see `rlrobot.learning.state`.
    """

    @staticmethod
    def settings_model() -> type[LearnerSettings]: ...

    @classmethod
    def create(cls, parts: Parts[Any]) -> Self: ...

    def act(self, cells: Cells) -> int: ...

    def update(self, step: Transition) -> None: ...

    def end_episode(self) -> None:
        """The next transition does not follow from the last."""

    def action_values(self) -> Floats:
        """Weights, by cell and action, on which acting greedily is the learned policy."""
