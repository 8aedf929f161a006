"""How the simulator's absolute sensor sees the pole: late, noisy, out of true, with a gap."""

import math
from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, cache_padded, kernel
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.dynamics import wrap
from rlrobot.robots.pendulum.parts import Sensor

# The sensor of an episode, and then its last reading and the pole's rate when it was last seen.
FIRST, FIRST_PHASE, SECOND, SECOND_PHASE, AT_HANGING, GAP, READING, RATE = range(8)
GAP_FROM_LEVEL_RAD = math.radians(50)  # Homing refuses a gap that is nearer to plumb.


class SensorFlaws(NamedTuple):
    noise_rad: float
    delay_s: float
    form_rad: float
    half_gap_rad: float
    drawn: Floats

    @classmethod
    def of(cls, sensor: Sensor) -> "SensorFlaws":
        noise, form, gap = map(math.radians, (sensor.noise_deg, sensor.form_deg, sensor.gap_deg))
        return cls(noise, sensor.delay_s, form, gap / 2, cache_padded(np.zeros(RATE + 1)))

    @kernel
    def redraw(self, generator: RandomGenerator) -> None:
        drawn = self.drawn
        for harmonic in (FIRST, SECOND):
            drawn[harmonic] = generator.between(0.0, self.form_rad)
            drawn[harmonic + 1] = generator.between(0.0, math.tau)
        drawn[AT_HANGING] = self.form_error(math.pi)  # which homing takes out
        level = math.copysign(math.pi / 2, generator.between(-1.0, 1.0))
        drawn[GAP] = level + generator.between(-GAP_FROM_LEVEL_RAD, GAP_FROM_LEVEL_RAD)
        drawn[READING], drawn[RATE] = drawn[GAP], 0.0

    @kernel
    def form_error(self, angle_rad: float) -> float:
        drawn = self.drawn
        first = drawn[FIRST] * math.sin(angle_rad + drawn[FIRST_PHASE])
        return float(first + drawn[SECOND] * math.sin(2 * angle_rad + drawn[SECOND_PHASE]))

    @kernel
    def seen(
        self, angle_rad: float, rate_rad_s: float, period_s: float, generator: RandomGenerator
    ) -> float:
        """Once a period. In the gap, the firmware takes the pole to keep its speed."""
        drawn, half_gap = self.drawn, self.half_gap_rad
        if abs(wrap(angle_rad - drawn[GAP])) < half_gap:
            guess = wrap(drawn[READING] + drawn[RATE] * period_s - drawn[GAP])
            drawn[READING] = drawn[GAP] + min(max(guess, -half_gap), half_gap)
            return float(drawn[READING])
        noise = 0.0
        for _ in range(3):  # Their sum has a variance of 1, and is nearly normal.
            noise += generator.between(-1.0, 1.0)
        error = self.form_error(angle_rad) - drawn[AT_HANGING] + noise * self.noise_rad
        drawn[READING], drawn[RATE] = angle_rad - rate_rad_s * self.delay_s + error, rate_rad_s
        return float(drawn[READING])
