"""The *recoverable angle*: the largest lean from which the cart can still get under the pole.

Duties and bins are scaled to it. This is all that balancing needs to know of the motor.
"""

import math

from rlrobot.rig import LEAST_RECOVERY_RAD, Rig
from rlrobot.robots import GRAVITY_M_S2

# A hand lets go 1 degree off, the zero may be another out, and the motor may be 15% weak.
NEEDED_RECOVERY_RAD = math.radians(3.5)
DUTY_PER_LOAD = 1.048  # The motor's back EMF keeps its load a little under the duty.
DUTY_WITH_RESTS = 1.5  # A motor that mostly rests bears so much more.


def recoverable_rad(rig: Rig, period_s: float, duty: float) -> float:
    return _caught_at(rig, period_s, rig.drive.speed_m_s(duty))


def _caught_at(rig: Rig, period_s: float, speed_m_s: float) -> float:
    frequency = rig.pole.frequency_rad_s
    lag = (1 + frequency / rig.drive.settling_per_s) * math.exp(
        frequency * (rig.link.delay_s + period_s / 2)
    )
    return speed_m_s * frequency / GRAVITY_M_S2 / lag


def duty_to_recover(rig: Rig, period_s: float, lean_rad: float) -> float:
    cart = rig.drive
    unbounded = cart._replace(top_speed_m_s=math.inf)
    share = lean_rad / _caught_at(rig, period_s, unbounded.speed_m_s(1.0))
    duty = share * (1 - cart.dead_band) + cart.dead_band + abs(cart.bias_m_s2) / cart.gain_m_s2
    return min(math.ceil(duty * 100) / 100, 1.0)


def duty_for_speed(rig: Rig, speed_m_s: float) -> float:
    cart = rig.drive
    return min(round(speed_m_s * cart.settling_per_s / cart.gain_m_s2 + cart.dead_band, 2), 1.0)


def bearable_duty(rig: Rig) -> float:
    """The hardest that the motor can push to and fro for ever."""
    return round((rig.drive.max_load or 1.0) * DUTY_PER_LOAD, 3)


def coolest_duty(rig: Rig, period_s: float, rests: bool) -> float:
    most = round(bearable_duty(rig) * (DUTY_WITH_RESTS if rests else 1.0), 3)
    duty = min(duty_to_recover(rig, period_s, NEEDED_RECOVERY_RAD), most)
    return max(duty, duty_to_recover(rig, period_s, LEAST_RECOVERY_RAD))
