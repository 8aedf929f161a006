"""What to ask of a cart, with its pole hanging, so that every figure shows in how it moves.

Steps of several heights tell friction from gain, and their edges show drag and delay. The rig
is only a rough guide here, so the limits on speed, travel and swing go by what is measured.
"""

import math
from collections import deque
from collections.abc import Iterator
from random import Random

from rlrobot.link.messages import FULL_DUTY
from rlrobot.rig import Rig
from rlrobot.robots.pendulum.dynamics import wrap

LEVELS = (0.0, 0.2, 0.45, 0.7, 1.0, 1.0)  # of the duty above the dead band
HOLD_S = (0.08, 0.3)
REVERSING_SHARE = 0.7
SLOWEST_LAG_S = 0.15  # from a reading to the cart's having stopped, on a sluggish rig
RATE_TICKS = 3
CALMING_SHARE = 0.5  # of the swing's limit, beyond which the cart only takes energy out
TURNING_SHARE = 0.6  # of the way to the end of travel


class Excitation:
    def __init__(self, rig: Rig, duty: float, swing_rad: float) -> None:
        cart = rig.cart
        self._pole, self._swing_rad = rig.pole, swing_rad
        self._reach_m = cart.travel_m / 2
        self._lag_s = max(SLOWEST_LAG_S, 1.25 / cart.drag_per_s + rig.link.delay_s)
        room_m = min(0.3 * self._reach_m, 0.3 * swing_rad * rig.pole.length_m)
        self._fastest_m_s = room_m / self._lag_s
        highest = min(duty, cart.dead_band + self._fastest_m_s * cart.drag_per_s / cart.gain_m_s2)
        levels = (share and cart.dead_band + share * (highest - cart.dead_band) for share in LEVELS)
        # In the board's own steps, so that the duty in the log is the duty at the motor.
        self._levels = [math.floor(level * FULL_DUTY) / FULL_DUTY for level in levels]
        self._steps = self._plan()
        self._duty, self._until_s = 0.0, -math.inf
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=RATE_TICKS + 1)

    def duty(self, time_s: float, position_m: float, angle_rad: float) -> float:
        if time_s >= self._until_s:
            factor, level, hold_s = next(self._steps)
            self._duty = math.copysign(level, self._duty) * factor
            self._until_s = time_s + hold_s
        swing = swing_of(angle_rad)
        self._recent.append((time_s, position_m, swing))
        then_s, then_m, then_swing = self._recent[0]
        seconds = time_s - then_s or math.inf
        speed, rate = (position_m - then_m) / seconds, (swing - then_swing) / seconds

        # Were the cart to stop now, the pole would swing this wide. Following the bob narrows it.
        momentum = rate + speed / self._pole.length_m
        is_wide = math.hypot(swing, momentum / self._pole.frequency_rad_s) > (
            CALMING_SHARE * self._swing_rad
        )
        rest_m = position_m + speed * self._lag_s
        is_far = abs(rest_m) > TURNING_SHARE * self._reach_m
        ways = [-rest_m] * is_far + [swing + rate * self._lag_s / 3] * is_wide
        if ways:
            self._duty = math.copysign(self._duty, ways[0])
        is_fast = speed * math.copysign(1.0, self._duty) > 1.2 * self._fastest_m_s
        return 0.0 if is_fast or (ways and ways[0] * ways[-1] < 0) else self._duty + 0.0

    def _plan(self) -> Iterator[tuple[int, float, float]]:
        """Whether to reverse, how hard to drive and for how long. Gently at first."""
        random = Random(0)
        while True:
            for level in self._levels:
                yield -1 if random.random() < REVERSING_SHARE else 1, level, random.uniform(*HOLD_S)
            random.shuffle(self._levels)


def swing_of(angle_rad: float) -> float:
    """The angle from hanging, positive with the bob toward +x."""
    return wrap(math.pi - angle_rad)
