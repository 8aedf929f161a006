"""What the simulated cart and the serial cart have in common."""

import math
from typing import Literal, TypeAlias

from rlrobot.devices.protocol import Channel, DeviceSpec
from rlrobot.rig import BUMPER_BEYOND_TRAVEL_M, Rig

# How an episode begins: a hand has lifted the pole, or the pole hangs at rest.
Start: TypeAlias = Literal["upright", "hanging"]

# A controller takes over from the hand within these bounds, and is judged from within them.
TAKEOVER_ANGLE_RAD = math.radians(1.0)
TAKEOVER_RATE_RAD_S = 0.05
TAKEOVER_SHARE_OF_TRAVEL = 0.1


def cart_spec(rig: Rig, period_s: float) -> DeviceSpec:
    drive = rig.drive
    reach = drive.end + BUMPER_BEYOND_TRAVEL_M / drive.unit_m
    return DeviceSpec(
        robot="cart",
        sensors=(
            Channel("arm_rad" if drive.is_rotary else "position_m", drive.unit, -reach, reach),
            Channel("angle_rad", "rad", -math.pi, math.pi),
        ),
        commands=(Channel("duty", "", -1.0, 1.0),),
        period_s=period_s,
    )
