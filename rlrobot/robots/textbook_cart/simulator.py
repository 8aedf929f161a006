"""The textbook cart-pole as a simulator. It reports its whole state, exactly."""

from typing import NamedTuple

import numpy as np

from rlrobot.devices.protocol import Channel, DeviceSpec
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.textbook_cart import dynamics as classic

START_SPREAD = 0.05
FIRM_POKE_RAD_S = 0.8

CLASSIC_SPEC = DeviceSpec(
    robot="textbook cart",
    sensors=(
        Channel("position_m", "m"),
        Channel("velocity_m_s", "m/s"),
        Channel("angle_rad", "rad"),
        Channel("rate_rad_s", "rad/s"),
    ),
    commands=(Channel("duty", "", -1.0, 1.0),),
    period_s=classic.PERIOD_S,
)


class ClassicSimulator(NamedTuple):
    state: Floats
    generator: RandomGenerator

    @classmethod
    def create(cls, generator: RandomGenerator) -> "ClassicSimulator":
        return cls(cache_padded(np.zeros(4)), generator)

    @kernel
    def restart(self) -> Numbers:
        state = self.state
        for field in range(4):
            state[field] = self.generator.between(-START_SPREAD, START_SPREAD)
        return state[0], state[1], state[2], state[3]

    @kernel
    def advance(self, command: Floats) -> tuple[Numbers, int]:
        state = self.state
        after = classic.advance(State(state[0], state[1], state[2], state[3]), command[0])
        state[0], state[1], state[2], state[3] = after
        return (after[0], after[1], after[2], after[3]), 1

    def poke(self, strength: float) -> None:
        self.state[3] += strength * FIRM_POKE_RAD_S

    @kernel
    def was_obeyed(self) -> bool:
        return True

    @kernel
    def finish(self, measures: Floats) -> None:
        pass
