"""What a person does to a balancing pole: lets it go at a tilt, or pokes it."""

from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, Ints, Numbers, cache_padded, kernel
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.pendulum.simulator import CartSimulator


class Disturbed(NamedTuple):
    """A simulator whose pole is disturbed once an episode, to the left or the right by chance."""

    simulator: CartSimulator
    tilt_rad: float  # At release, in place of the usual start's angle, unless it is 0.
    poke_rad_s: float  # A step in the pole's rate,
    poke_tick: int  # just after this reading.
    ticks: Ints  # One number.

    @classmethod
    def of(
        cls, simulator: CartSimulator, tilt_rad: float, poke_rad_s: float, poke_s: float
    ) -> "Disturbed":
        ticks = cache_padded(np.zeros(1, dtype=np.int64))
        return cls(simulator, tilt_rad, poke_rad_s, int(poke_s / simulator.period_s), ticks)

    @property
    def generator(self) -> RandomGenerator:
        return self.simulator.generator

    @kernel
    def restart(self) -> Numbers:
        self.ticks[0] = 0
        self.simulator.restart()
        position, velocity, angle, rate = self.simulator.true_state()
        angle = self.either_way(self.tilt_rad) if self.tilt_rad else angle
        return self.simulator.place(State(position, velocity, angle, rate))

    @kernel
    def advance(self, command: Floats) -> tuple[Numbers, int]:
        if self.ticks[0] == self.poke_tick and self.poke_rad_s:
            self.simulator.knock(self.either_way(self.poke_rad_s))
        self.ticks[0] += 1
        return self.simulator.advance(command)

    @kernel
    def was_obeyed(self) -> bool:
        return True

    @kernel
    def finish(self, measures: Floats) -> None:
        self.simulator.finish(measures)

    @kernel
    def either_way(self, size: float) -> float:
        return size if self.simulator.generator.below(2) else -size
