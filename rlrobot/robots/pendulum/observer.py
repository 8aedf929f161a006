"""The cart's state from its two encoders, in integers, so that a board can match it exactly.

The pole's rate jumps with each push, but `sway` = angle' + cos(angle) velocity / L, with L the
pole's equivalent length, is smooth. Near upright, sway' = frequency^2 angle. An observer of that
motion filters a coarse encoder without lag, and puts any lasting error down to the angle's zero,
which it slowly trims. `lean` = angle + sway / frequency is the one part of the state that grows by
itself: it says how far the pole is from being caught. Where the motor sets an acceleration and
not a speed, the lean leaves out what the pivot's present speed will catch by itself.

Angles are in `TURN`ths of a turn, and rates are per tick. Every division rounds toward zero,
as in C, so mirrored readings give mirrored observations.
"""

import math
from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.rig import Rig

TURN = 1 << 22
ONE = 1 << 16  # Gains are fixed-point numbers.
VELOCITY_SCALE = 16
UPRIGHT = TURN // 12  # The observer's model holds within this angle.
STEADY = TURN // 64  # The zero is trimmed within this one.
MAX_TRIM = TURN // 120
MAX_BRIDGED_TICKS = 8

FEATURES = ("position", "velocity", "angle", "sway", "lean", "push")
LAST_POSITION, LAST_ANGLE, ANGLE, SWAY, TRIM = range(5)


class CartObserver(NamedTuple):
    counts_per_m: float  # Or, of an arm, a radian.
    counts_per_rad: float
    angle_per_count: int
    angle_per_cart_count: int
    falling: int  # (frequency x period)^2
    fall_ticks: int  # 1 / (frequency x period)
    angle_gain: int
    sway_gain: int
    trim_gain: int
    memory: Ints
    lean_per_velocity: int = 0

    @classmethod
    def create(cls, rig: Rig, period_s: float, filter_s: float, trim_s: float) -> "CartObserver":
        """Errors in angle and sway fade over `filter_s`, and an error in the zero over `trim_s`."""
        fall = rig.pole.frequency_rad_s * period_s
        gains = _observer_gains(fall**2, period_s / filter_s, period_s / trim_s if trim_s else 0.0)
        per_cart_count = TURN / math.tau / (rig.drive.counts_per_m * rig.pole.length_m)
        fixed = [TURN / rig.pole.counts_per_rev, per_cart_count, fall**2, 1 / fall, *gains]
        counts = rig.drive.counts_per_unit, rig.pole.counts_per_rev / math.tau
        memory = np.zeros(5, dtype=np.int64)
        coasting = round(rig.drive.coasting * per_cart_count / fall / VELOCITY_SCALE * ONE)
        return cls._make([*counts, *(round(number * ONE) for number in fixed), memory, coasting])

    def without_model(self) -> "CartObserver":
        """Its sway is the plain change in the angle, and its lean the angle."""
        model = dict.fromkeys(["angle_per_cart_count", "falling", "fall_ticks", "trim_gain"], 0)
        model["lean_per_velocity"] = 0
        return self._replace(angle_gain=ONE, sway_gain=ONE, **model)  # type: ignore[arg-type]

    def units(self, period_s: float) -> Numbers:
        """What 1 of each feature is in SI units."""
        metre, radian = 1 / self.counts_per_m, math.tau / TURN
        return metre, metre / period_s / VELOCITY_SCALE, radian, radian / period_s, radian, 1.0

    @kernel
    def begin(self, sensors: Numbers) -> Numbers:
        memory = self.memory
        position, angle = self.quantized(sensors)
        memory[LAST_POSITION], memory[LAST_ANGLE], memory[ANGLE] = position, angle, angle
        memory[SWAY] = memory[TRIM] = 0
        return float(position), 0.0, float(angle), 0.0, float(angle), 0.0

    @kernel
    def observe(self, sensors: Numbers, ticks: int, command: Floats) -> Numbers:
        memory = self.memory
        position, measured = self.quantized(sensors)
        moved = position - int(memory[LAST_POSITION])
        turned = _shortest(measured - int(memory[LAST_ANGLE]))
        memory[LAST_POSITION], memory[LAST_ANGLE] = position, measured
        reach = _cosine(_shortest(measured - _over(turned, 2)))
        carried = _times(_times(moved, self.angle_per_cart_count), reach)

        angle, sway, trim = int(memory[ANGLE]), int(memory[SWAY]), int(memory[TRIM])
        if max(abs(measured), abs(angle)) < UPRIGHT and ticks <= MAX_BRIDGED_TICKS:
            for _ in range(ticks):
                pull = _times(angle - trim, self.falling)
                angle += sway + _over(pull, 2)
                sway += pull
            angle -= carried
            error = measured - angle
            angle += _times(error, self.angle_gain)
            sway += _times(error, self.sway_gain)
            if abs(measured) < STEADY:
                trim = min(max(trim + _times(error, self.trim_gain), -MAX_TRIM), MAX_TRIM)
        else:
            angle, sway = measured, _over(turned + carried, ticks)
        memory[ANGLE], memory[SWAY], memory[TRIM] = angle, sway, trim

        velocity = _over(moved * VELOCITY_SCALE, ticks)
        lean = angle - trim + _times(sway, self.fall_ticks)
        if self.lean_per_velocity:
            lean -= _times(velocity, self.lean_per_velocity)
        push = int(command[0] > 0.0) - int(command[0] < 0.0)
        return (
            float(position),
            float(velocity),
            float(measured),
            float(sway),
            float(lean),
            float(push),
        )

    @kernel
    def quantized(self, sensors: Numbers) -> tuple[int, int]:
        """The position in counts, and the angle in `TURN`ths."""
        angle = _times(round(sensors[1] * self.counts_per_rad), self.angle_per_count)
        return round(sensors[0] * self.counts_per_m), _shortest(angle)


@kernel
def _over(number: int, divisor: int) -> int:
    if divisor == 1:
        return number
    return -(-number // divisor) if number < 0 else number // divisor


@kernel
def _times(number: int, gain: int) -> int:
    product = number * gain
    return (product + (ONE - 1 if product < 0 else 0)) >> 16


@kernel
def _shortest(angle: int) -> int:
    """The same angle, within half a turn of zero."""
    return angle if abs(angle) <= TURN // 2 else (angle + TURN // 2) % TURN - TURN // 2


@kernel
def _cosine(angle: int) -> int:
    """As a gain, by a cubic that is right to 2%."""
    level = ONE - (abs(angle) >> 4)  # 1 upright, 0 level, -1 hanging.
    return _times(level, (3 * ONE - _times(level, level)) >> 1)


def _observer_gains(falling: float, filter_rate: float, trim_rate: float) -> list[float]:
    """Ackermann's formula, for a reading that corrects the prediction of its own tick."""
    model = np.array([[1 + falling / 2, 1, -falling / 2], [falling, 1, -falling], [0, 0, 1]])
    powers = [np.linalg.matrix_power(model, power) for power in range(4)]
    wanted = np.poly(np.exp([-filter_rate, -filter_rate, -trim_rate]))
    polynomial = sum(factor * power for factor, power in zip(wanted[::-1], powers, strict=True))
    observability = np.array([power[0] for power in powers[1:]])
    return list(polynomial @ np.linalg.solve(observability, [0, 0, 1]))
