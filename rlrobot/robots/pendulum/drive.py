"""What moves the pole's pivot, in the same terms for every kind of rig.

Lengths are along the pivot's way, be that a rail or an arc: a rail is an arm of infinite length.
A stepper that keeps step is a motor with no drag or friction, and with a top speed.
"""

import math
from typing import NamedTuple


class Drive(NamedTuple):
    travel_m: float
    counts_per_m: float
    gain_m_s2: float
    drag_per_s: float = 0.0
    friction_m_s2: float = 0.0
    bias_m_s2: float = 0.0
    max_load: float | None = None
    top_speed_m_s: float = math.inf
    arm_m: float = math.inf
    # Where little drag holds the pivot back, the controller reverses it at about this rate,
    reversal_per_s: float = 0.0
    coasting: float = 0.0  # and it keeps this share of its speed while the pole falls.

    @property
    def is_stepper(self) -> bool:
        return self.top_speed_m_s < math.inf

    @property
    def is_rotary(self) -> bool:
        return self.arm_m < math.inf

    @property
    def kind(self) -> str:
        motor = "stepper" if self.is_stepper else "DC"
        return f"{motor} {'rotary pendulum' if self.is_rotary else 'cart'}"

    @property
    def unit(self) -> str:
        """That of the first sensor."""
        return "rad" if self.is_rotary else "m"

    @property
    def unit_m(self) -> float:
        """How far the pivot goes for 1 of the first sensor."""
        return self.arm_m if self.is_rotary else 1.0

    @property
    def counts_per_unit(self) -> float:
        return self.counts_per_m * self.unit_m

    @property
    def end(self) -> float:
        """What the first sensor reads at the end of travel."""
        return self.travel_m / 2 / self.unit_m

    @property
    def dead_band(self) -> float:
        return self.friction_m_s2 / self.gain_m_s2

    @property
    def settling_per_s(self) -> float:
        """1 / the time for which a push adds speed."""
        return max(self.drag_per_s, self.reversal_per_s)

    def speed_m_s(self, duty: float) -> float:
        """The speed that pushes of `duty` reach, bias aside."""
        pull = max(self.gain_m_s2 * abs(duty) - self.friction_m_s2, 0.0)
        return min(pull / self.settling_per_s, self.top_speed_m_s)
