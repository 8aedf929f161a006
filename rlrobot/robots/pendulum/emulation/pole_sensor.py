"""One specimen of a pole's sensor: its mounting, its lag and its error of form."""

import math
from random import Random

from rlrobot.emulator.pinout import As5600, Encoder, Wiper
from rlrobot.robots.pendulum.build import Build
from rlrobot.robots.pendulum.parts import SENSORS

WIPER_NOISE_STEPS = 0.5


class PoleSensor:
    """`gap_deg` is where a potentiometer's gap is centred, from hanging."""

    def __init__(self, build: Build, counts_per_rev: int, seed: int, gap_deg: float | None) -> None:
        sheet, pins, random = SENSORS[build.sensor], build.pins, Random(f"sensor {seed}")
        self.part: Encoder | Wiper | As5600
        self.counts_per_rev, self._lag_s = float(counts_per_rev), 0.0
        self._gap_rad = math.radians(sheet.gap_deg)
        self._zero_rad = random.uniform(0, math.tau)
        if build.sensor == "as5600":
            self.part, self._lag_s = As5600(sheet.noise_deg / 360 * counts_per_rev), sheet.delay_s
        elif build.sensor == "potentiometer":
            self.counts_per_rev = 1024 * 360 / (360 - sheet.gap_deg)
            self.part = Wiper(pins["pole_analog"], WIPER_NOISE_STEPS, self.counts_per_rev)
            aside_deg = random.choice([-1, 1]) * random.uniform(60, 120)
            self._zero_rad = math.radians(180 + (aside_deg if gap_deg is None else gap_deg))
        else:
            self.part = Encoder(pins["pole_a"], pins["pole_b"])
        self._harmonics = [
            (order, math.radians(random.uniform(0, sheet.form_deg)), random.uniform(0, math.tau))
            for order in (1, 2)
            if sheet.form_deg
        ]

    def offset(self, counts_per_rad: float) -> float:
        """The count at upright that puts its own zero, or the end of its gap, where it is."""
        if isinstance(self.part, Encoder):
            return 0.0
        return -self._zero_rad * counts_per_rad - self._gap_rad / 2 * abs(counts_per_rad)

    def seen_rad(self, angle_rad: float, rate_rad_s: float) -> float:
        seen = angle_rad - rate_rad_s * self._lag_s
        for order, size, phase in self._harmonics:
            seen += size * math.sin(order * angle_rad + phase)
        return seen
