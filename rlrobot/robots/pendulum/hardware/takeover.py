"""When a lifted pole is held well enough for a controller to take over, in the board's units."""

import math
from typing import NamedTuple, Self

from rlrobot.rig import Rig
from rlrobot.robots.pendulum.spec import (
    TAKEOVER_ANGLE_RAD,
    TAKEOVER_RATE_RAD_S,
    TAKEOVER_SHARE_OF_TRAVEL,
)

STILL_S = 0.4  # long enough for TAKEOVER_RATE_RAD_S to show on a coarse encoder
LIFT_PATIENCE_S = 300.0


class Takeover(NamedTuple):
    """For so many `readings` the pole is within `tilt` of upright, and moves `wobble` at most."""

    tilt: int
    wobble: int
    readings: int
    reach: int  # of the cart, from mid-rail
    patience_ms: int

    @classmethod
    def of(cls, rig: Rig, period_s: float) -> Self:
        rad_per_count = math.tau / rig.pole.counts_per_rev
        return cls(
            tilt=int(TAKEOVER_ANGLE_RAD / rad_per_count),
            wobble=max(1, int(TAKEOVER_RATE_RAD_S * STILL_S / rad_per_count - 1)),
            readings=math.ceil(STILL_S / period_s) + 1,
            reach=int(TAKEOVER_SHARE_OF_TRAVEL * rig.cart.travel_m * rig.cart.counts_per_m),
            patience_ms=round(LIFT_PATIENCE_S * 1000),
        )
