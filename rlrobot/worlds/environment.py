"""A finite model, as the learning loop drives it."""

from typing import NamedTuple

from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.learning.protocol import Outcome
from rlrobot.randomness import RandomGenerator
from rlrobot.worlds.mdp import Flags

STATE, STEPS, PROGRESS = range(3)


class WorldEnvironment(NamedTuple):
    """Draws outcomes from a model. An episode succeeds if its progress reaches `needed`."""

    actions: int
    first: Ints
    chance: Floats
    target: Ints
    reward: Floats
    ends: Flags
    progress: Ints
    needed: int
    starts: Floats  # Cumulative chances.
    places: Floats  # Each state's observation.
    time_limit: int
    memory: Ints
    generator: RandomGenerator

    @kernel
    def reset(self) -> Numbers:
        drawn = self.generator.fraction() * self.starts[-1]
        low, high = 0, len(self.starts) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if drawn < self.starts[middle] else (middle + 1, high)
        self.memory[STATE], self.memory[STEPS], self.memory[PROGRESS] = low, 0, 0
        return self.places[low, 0], self.places[low, 1]

    @kernel
    def step(self, action: int) -> Outcome:
        memory = self.memory
        pair = memory[STATE] * self.actions + action
        outcome, last = self.first[pair], self.first[pair + 1] - 1
        if outcome < last:
            drawn = self.generator.fraction()
            while outcome < last and drawn >= self.chance[outcome]:
                drawn -= self.chance[outcome]
                outcome += 1
        state = memory[STATE] = self.target[outcome]
        memory[STEPS] += 1
        memory[PROGRESS] += self.progress[outcome]
        ended = self.ends[outcome]
        truncated = not ended and memory[STEPS] >= self.time_limit
        observation = self.places[state, 0], self.places[state, 1]
        return Outcome(observation, self.reward[outcome], ended, truncated, True)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return bool(self.memory[PROGRESS] >= self.needed)
