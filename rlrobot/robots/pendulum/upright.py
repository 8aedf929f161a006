"""The rules of every pole-balancing task."""

import math
from typing import NamedTuple

from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.learning.protocol import Outcome

UPRIGHT_RAD = math.radians(12.0)
FALLEN_DEG = 30.0  # Beyond what any cart in the range of the defaults can recover from.


class StayUpright(NamedTuple):
    """-1 when the pole falls or the cart reaches the end of its travel, and otherwise 0."""

    end_m: float
    fallen_rad: float = UPRIGHT_RAD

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


class StayNear(NamedTuple):
    """-1 when the pole falls or the cart strays, and otherwise 0.

    A cart strays when it is `near_m` from its place. If it starts further off, it strays when it is
    that far behind one that returns by `step_m` a tick.
    """

    near_m: float
    step_m: float
    fallen_rad: float
    allowed_m: Floats  # One number.

    @kernel
    def begin(self, sensors: Numbers) -> None:
        self.allowed_m[0] = abs(sensors[0]) + self.near_m

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        closer_m = min(self.allowed_m[0] - ticks * self.step_m, abs(sensors[0]) + self.near_m)
        allowed_m = self.allowed_m[0] = max(closer_m, self.near_m)
        return StayUpright(allowed_m, self.fallen_rad).judge(sensors, ticks, command)

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated
