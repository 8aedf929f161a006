"""A finite Markov decision process, as a list of what can follow each action in each state.

A state's value is the reward for acting in it, plus gamma times the value of the next state.
An exit has no actions, and a value of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints

Flags: TypeAlias = NDArray[np.bool_]


class Outcomes(NamedTuple):
    """One entry for each thing that can happen, in the order of `pair`."""

    pair: Ints  # state * actions + action
    chance: Floats
    target: Ints
    reward: Floats
    ends: Flags

    def where(self, chosen: Flags | Ints) -> "Outcomes":
        return Outcomes._make(column[chosen] for column in self)


@dataclass(frozen=True, eq=False)
class FiniteMdp:
    actions: int
    outcomes: Outcomes
    start: Floats  # The chance of beginning in each state.
    exit_value: Floats  # Of ending in each state. NaN where nothing can be, as in a wall.
    name_of: Callable[[int], str] = "state {}".format

    def __post_init__(self) -> None:
        pair, chance, target, reward, _ = self.outcomes
        if not (np.isfinite(reward).all() and ((target >= 0) & (target < self.states)).all()):
            raise BadInput("The model has a reward that is no number, or leads to no state.")
        totals = self.total(chance)
        wrong = self.live[:, None] & ~(np.abs(totals - 1) < 1e-6)
        wrong.flat[pair[chance < 0]] = True
        for state, action in np.argwhere(wrong)[:1]:
            raise BadInput(
                f"The probabilities of action {action} in {self.name_of(state)} sum to "
                f"{totals[state, action]:g}. They should be 0 or more, and sum to 1."
            )

    @property
    def states(self) -> int:
        return len(self.start)

    @cached_property
    def first(self) -> Ints:
        """Where each pair's outcomes begin, and then where the last pair's end."""
        counts = np.bincount(self.outcomes.pair, minlength=self.states * self.actions)
        return np.concatenate([[0], np.cumsum(counts)])

    @cached_property
    def live(self) -> Flags:
        """The states in which there is something to do."""
        return np.diff(self.first[:: self.actions]) > 0

    def total(self, amounts: Floats) -> Floats:
        """The sum of an amount for each outcome, by state and action."""
        sums = np.bincount(self.outcomes.pair, amounts, self.states * self.actions)
        return sums.reshape(self.states, self.actions).astype(np.float64, copy=False)

    def total_rewards(self, gamma: float) -> Floats:
        """Each outcome's reward, with the value of the exit that it reaches."""
        _, _, target, reward, ends = self.outcomes
        totals = reward.copy()
        totals[ends] += gamma * self.exit_value[target[ends]]
        return totals

    def following(self, policy: Floats) -> "FiniteMdp":
        """The model with one action: to choose by `policy`, a chance for each state and action."""
        shares = policy.ravel()[self.outcomes.pair]
        pair, chance, *rest = self.outcomes.where(shares > 0)
        outcomes = Outcomes._make([pair // self.actions, chance * shares[shares > 0], *rest])
        return replace(self, actions=1, outcomes=outcomes)

    def taking(self, actions: Ints) -> "FiniteMdp":
        """The model with one action: to take the given one in each state."""
        return self.following((np.arange(self.actions) == actions[:, None]).astype(np.float64))
