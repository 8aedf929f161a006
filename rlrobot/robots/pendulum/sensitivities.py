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
    gain, frequency = rig.cart.gain_m_s2, rig.pole.frequency_rad_s
    stuck = gain * task.hardest_duty  # The friction at which no push moves the cart.
    rows = [
        ("link", "delay_s", "delay", "ms", 1000.0, np.linspace(0.0, 0.1, POINTS)),
        ("cart", "gain_m_s2", "motor gain", "m/s^2", 1.0, gain * np.geomspace(1 / 4, 4, POINTS)),
        ("cart", "friction_m_s2", "friction", "m/s^2", 1.0, np.linspace(0.0, stuck, POINTS)),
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
