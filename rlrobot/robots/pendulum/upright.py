"""The rules of every pole-balancing task."""

import math
from typing import NamedTuple

from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.learning.protocol import Outcome

FALLEN_RAD = math.radians(12.0)


class StayUpright(NamedTuple):
    """-1 when the pole falls or the cart reaches the end of its travel, and otherwise 0."""

    end_m: float
    fallen_rad: float = FALLEN_RAD

    @kernel
    def begin(self, sensors: Numbers) -> None:
        pass

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        # With or without rates, the position leads the sensors and the angle their second half.
        position_m, angle_rad = sensors[0], sensors[len(sensors) // 2]
        failed = abs(position_m) >= self.end_m or abs(angle_rad) > self.fallen_rad
        return (-1.0 if failed else 0.0), failed

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated
