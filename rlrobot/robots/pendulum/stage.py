"""A stage of a pendulum's policy. It shows the firmware that the pole's encoder still counts."""

from typing import NamedTuple, cast

from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.learning.discretizers import Discretizer
from rlrobot.learning.player import Stage, within
from rlrobot.robots.pendulum.observer import FEATURES

LAST_VALUE, STILL_TICKS = range(2)
LEAN, PUSH = map(FEATURES.index, ("lean", "push"))
LEFT, REST, RIGHT = range(3)
PATIENCES_A_REST = 3


class CartStage(NamedTuple):
    """Once the `watched` feature has not changed for `patience` ticks, a push is kept up.

    A table can chatter under a pole that keeps to one count. Pushing on brings a count well before
    the firmware would overrule the table, to test the encoder. A rest may last longer, and then
    ends in a push, or an encoder that had come loose would never be missed.
    """

    discretizer: Discretizer
    weights: Floats
    actions: Floats
    ticks: int
    enter: Floats
    stay: Floats
    watched: int
    patience: int  # 0 has no end.
    # With a reach, its table sees the position from the target, and serves only that near to it.
    reach: float = 0.0

    @classmethod
    def of(cls, stage: Stage, watched: int = 0, patience: int = 0, reach: float = 0.0) -> Stage:
        return cast(Stage, cls(*stage, watched, patience, reach))

    def at_mid_rail(self) -> Stage:
        """With its reach as a bound on the position, for a board, which takes no target."""
        enter, stay = self.enter.copy(), self.stay.copy()
        for bounds in (enter, stay) if self.reach else ():
            bounds[0] = min(bounds[0], self.reach)
        return cast(Stage, self._replace(enter=enter, stay=stay))

    @kernel
    def applies(self, observation: Numbers, target: float, lead: int) -> bool:
        if not self.reach:
            return within(observation, self.stay if lead >= 0 else self.enter)
        # A pole that gets away from one gentle stage is not left to another.
        is_near = abs(observation[0] - target) <= self.reach
        return is_near and within(observation, self.stay if lead == 0 else self.enter)

    @kernel
    def seen(self, observation: Numbers, target: float) -> Numbers:
        position = observation[0] - target if self.reach else observation[0]
        return (position,) + observation[1:]  # noqa: RUF005

    @kernel
    def keeps_action(self, observation: Numbers, ticks: int, goes_on: bool, memory: Floats) -> bool:
        if not 0 <= self.watched < len(observation):
            raise ValueError("the watched feature is not in the observation")
        is_still = goes_on and observation[self.watched] == memory[LAST_VALUE]
        memory[LAST_VALUE] = observation[self.watched]
        memory[STILL_TICKS] = memory[STILL_TICKS] + ticks if is_still else 0.0
        return bool(0 < self.patience <= memory[STILL_TICKS] and observation[PUSH] != 0.0)

    @kernel
    def in_place_of(self, best: int, observation: Numbers, memory: Floats) -> int:
        rests = len(self.actions) == 3 and best == REST
        if rests and 0 < PATIENCES_A_REST * self.patience <= memory[STILL_TICKS]:
            return RIGHT if observation[LEAN] > 0.0 else LEFT
        return best
