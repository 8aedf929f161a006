"""The parameters of a rig whose margins `eval --margins` finds."""

from functools import partial
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.rig import Rig
from rlrobot.robot import Sensitivity
from rlrobot.robots.pendulum.task import CartTask

POINTS = 13
EXACT = {"vary_motor": 0.0, "vary_frequency": 0.0, "vary_delay_s": 0.0}


def sensitivities(task: CartTask[Any]) -> list[Sensitivity]:
    rig = task.rig
    drive, frequency = rig.drive, rig.pole.frequency_rad_s
    title, unit, factors = (
        "arm" if drive.is_rotary else "cart",
        drive.unit,
        np.geomspace(1 / 4, 4, POINTS),
    )
    gain = drive.gain_m_s2 / drive.unit_m
    if drive.is_stepper:
        speed = drive.top_speed_m_s / drive.unit_m
        motor = [
            (title, f"max_accel_{unit}_s2", "top acceleration", f"{unit}/s^2", 1.0, gain * factors),
            (title, f"max_speed_{unit}_s", "top speed", f"{unit}/s", 1.0, speed * factors),
        ]
    else:
        frictions = np.linspace(0.0, gain * task.hardest_duty, POINTS)  # Until no push moves it.
        motor = [
            (title, f"gain_{unit}_s2", "motor gain", f"{unit}/s^2", 1.0, gain * factors),
            (title, f"friction_{unit}_s2", "friction", f"{unit}/s^2", 1.0, frictions),
        ]
    rows = [
        ("link", "delay_s", "delay", "ms", 1000.0, np.linspace(0.0, 0.1, POINTS)),
        *motor,
        (
            "pole",
            "frequency_rad_s",
            "pole frequency",
            "rad/s",
            1.0,
            frequency * np.geomspace(1 / 2, 2, POINTS),
        ),
    ]
    return [
        Sensitivity(
            key,
            label,
            unit,
            scale,
            getattr(getattr(rig, table), key),
            values,
            partial(_with, rig, table, key),
        )
        for table, key, label, unit, scale, values in rows
    ]


def _with(rig: Rig, table: str, key: str, value: float) -> dict[str, Any] | None:
    """The rig with this value, and nothing uncertain or varied."""
    tables = rig.model_dump(exclude={"uncertainty"})
    tables[table][key] = value
    try:
        return EXACT | {"rig": Rig.checked(tables, rig.name)}
    except BadInput:
        return None
