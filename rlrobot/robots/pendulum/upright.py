"""The rules of every pole-balancing task."""

import math
from typing import NamedTuple

from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.learning.protocol import Outcome

UPRIGHT_RAD = math.radians(12.0)
FALLEN_DEG = 30.0  # Beyond what any cart in the range of the defaults can recover from.


class StayUpright(NamedTuple):
    """-1 when the pole falls or the cart reaches the end of its travel, and otherwise 0."""

    end: float  # In the first sensor's unit, as are the distances below.
    fallen_rad: float = UPRIGHT_RAD

    @kernel
    def begin(self, sensors: Numbers) -> None:
        pass

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        # With or without rates, the position leads the sensors and the angle their second half.
        position, angle_rad = sensors[0], sensors[len(sensors) // 2]
        failed = abs(position) >= self.end or abs(angle_rad) > self.fallen_rad
        return (-1.0 if failed else 0.0), failed

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated


class StayNear(NamedTuple):
    """-1 when the pole falls or the cart strays, and otherwise 0.

    A cart strays when it is `near` from its place. If it starts further off, it strays when it is
    that far behind one that returns by `step` a tick.
    """

    near: float
    step: float
    fallen_rad: float
    allowed: Floats  # One number.

    @kernel
    def begin(self, sensors: Numbers) -> None:
        self.allowed[0] = abs(sensors[0]) + self.near

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        closer = min(self.allowed[0] - ticks * self.step, abs(sensors[0]) + self.near)
        allowed = self.allowed[0] = max(closer, self.near)
        return StayUpright(allowed, self.fallen_rad).judge(sensors, ticks, command)

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated
