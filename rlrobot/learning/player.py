"""Plays finished tables greedily. A controller and an evaluation both run on this."""

from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, Ints, Numbers, kernel, cache_padded
from rlrobot.learning.discretizers import Discretizer
from rlrobot.learning.table import greedy

STAGE, ACTION, TICKS_LEFT, STILL_TICKS = range(4)


class Stage(NamedTuple):
    """One table. It takes over where every |feature| is within `enter`, until one leaves `stay`.

    When a later stage gives up, `stay` is enough for this one to take over. Once the `watched`
    feature has not changed for `patience` ticks, the action is kept up until it does.
    """

    discretizer: Discretizer
    weights: Floats  # [cell, action]
    actions: Floats  # A command for each action.
    ticks: int  # How long an action is held.
    enter: Floats
    stay: Floats
    watched: int = 0
    patience: int = 0  # 0 has no end.

    @classmethod
    def everywhere(
        cls, discretizer: Discretizer, weights: Floats, actions: Floats, ticks: int = 1
    ) -> "Stage":
        return cls(discretizer, weights, actions, ticks, np.zeros(0), np.zeros(0))


class Player(NamedTuple):
    """The last stage that applies is in charge. Actions are numbered on through the stages."""

    stages: tuple[Stage, ...]  # All with one kind of discretizer.
    scratch: Ints
    memory: Ints
    last_watched: Floats  # One number.

    @classmethod
    def of(cls, stages: tuple[Stage, ...]) -> "Player":
        scratch = np.zeros(stages[0].discretizer.active, dtype=np.int64)
        written = scratch, np.zeros(4, dtype=np.int64), np.full(1, np.nan)
        return cls(stages, *map(cache_padded, written))

    @kernel
    def choose(self, observation: Numbers, ticks: int) -> int:
        memory = self.memory
        chosen = first_action = passed = 0
        for index in range(1, len(self.stages)):
            passed += len(self.stages[index - 1].actions)
            stage = self.stages[index]
            if within(observation, stage.stay if index <= memory[STAGE] else stage.enter):
                chosen, first_action = index, passed

        stage, goes_on = self.stages[chosen], chosen == memory[STAGE]
        is_still = goes_on and observation[stage.watched] == self.last_watched[0]
        self.last_watched[0] = observation[stage.watched]
        memory[STILL_TICKS] = memory[STILL_TICKS] + ticks if is_still else 0
        memory[TICKS_LEFT] -= ticks
        insists = 0 < stage.patience <= memory[STILL_TICKS]
        if not goes_on or (memory[TICKS_LEFT] <= 0 and not insists):
            cells = stage.discretizer.cells(observation, self.scratch)
            memory[STAGE], memory[TICKS_LEFT] = chosen, stage.ticks
            memory[ACTION] = first_action + greedy(stage.weights, cells)[0]
        return int(memory[ACTION])

    @kernel
    def end_episode(self) -> None:
        self.memory[STAGE] = self.memory[TICKS_LEFT] = 0
        self.last_watched[0] = np.nan

    # With `Undivided` for a discretizer, a player takes a learner's place in the episode loop.

    @kernel
    def act(self, observation: Numbers) -> int:
        return self.choose(observation, 1)

    @kernel
    def update(self, step: object) -> None:
        pass


class Undivided(NamedTuple):
    """Hands the observation on as it is."""

    active: int = 0

    @kernel
    def cells(self, observation: Numbers, scratch: Ints) -> Numbers:
        return observation


@kernel
def within(observation: Numbers, bounds: Floats) -> bool:
    inside = True
    for feature in range(len(bounds)):
        inside &= abs(observation[feature]) <= bounds[feature]
    return inside
