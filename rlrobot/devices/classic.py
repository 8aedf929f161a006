"""The textbook cart-pole as a simulator. It reports its whole state, exactly."""

import math
from typing import NamedTuple

import numpy as np

from rlrobot.devices.protocol import Channel, DeviceSpec
from rlrobot.kernels import Floats, Numbers, kernel, secluded
from rlrobot.physics import classic
from rlrobot.physics.cart_pole import State
from rlrobot.streams import Stream

START_SPREAD = 0.05

CLASSIC_SPEC = DeviceSpec(
    robot="textbook cart",
    sensors=(
        Channel("position_m", "m", -math.inf, math.inf),
        Channel("velocity_m_s", "m/s", -math.inf, math.inf),
        Channel("angle_rad", "rad", -math.inf, math.inf),
        Channel("rate_rad_s", "rad/s", -math.inf, math.inf),
    ),
    commands=(Channel("duty", "", -1.0, 1.0),),
    period_s=classic.PERIOD_S,
)


class ClassicSimulator(NamedTuple):
    state: Floats
    stream: Stream

    @classmethod
    def create(cls, stream: Stream) -> "ClassicSimulator":
        return cls(secluded(np.zeros(4)), stream)

    @kernel
    def restart(self) -> Numbers:
        state = self.state
        for field in range(4):
            state[field] = self.stream.between(-START_SPREAD, START_SPREAD)
        return state[0], state[1], state[2], state[3]

    @kernel
    def advance(self, command: Floats) -> tuple[Numbers, int]:
        state = self.state
        after = classic.advance(State(state[0], state[1], state[2], state[3]), command[0])
        state[0], state[1], state[2], state[3] = after
        return (after[0], after[1], after[2], after[3]), 1

    @kernel
    def was_obeyed(self) -> bool:
        return True

    @kernel
    def finish(self, measures: Floats) -> None:
        pass
