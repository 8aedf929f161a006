"""H-bridges, by the truth tables of their data sheets."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from math import prod
from typing import TypeAlias

from rlrobot.robots.pendulum.parts import DriverName

Drive: TypeAlias = int | None  # 1 or -1, 0 to brake, or None to coast
BRAKE, COAST = 0, None


def _md10c(pwm: bool, dir: bool) -> Drive:
    return (-1 if dir else 1) if pwm else BRAKE


def _half_bridges(in1: bool, in2: bool, enable: bool = True) -> Drive:
    return in1 - in2 if enable else COAST


def _tb6612(pwm: bool, in1: bool, in2: bool, enable: bool = True) -> Drive:
    if not enable or not (in1 or in2):
        return COAST
    return in1 - in2 if pwm else BRAKE


def _drv8871(in1: bool, in2: bool) -> Drive:
    return in1 - in2 if in1 or in2 else COAST


TRUTH_TABLES: dict[DriverName, Callable[..., Drive]] = {
    "pwm-dir": _md10c,
    "md10c": _md10c,
    "two-pwm": _half_bridges,
    "bts7960": _half_bridges,
    "l298n": _half_bridges,
    "tb6612": _tb6612,
    "drv8871": _drv8871,
}


@lru_cache(maxsize=4096)
def mean_drive(driver: DriverName, **shares: float) -> tuple[float, float]:
    """The motor's duty, and the share of time that it coasts, from each input's share high."""
    duty = coasting = 0.0
    for levels in product((False, True), repeat=len(shares)):
        inputs = dict(zip(shares, levels, strict=True))
        weight = prod(share if inputs[name] else 1 - share for name, share in shares.items())
        drive = TRUTH_TABLES[driver](**inputs)
        duty += weight * (drive or 0)
        coasting += weight * (drive is COAST)
    return duty, coasting
