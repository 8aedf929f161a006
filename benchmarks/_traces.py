"""Logs of real carts, by other people. docs/results.md says where to get them."""

import math
import os
from pathlib import Path
from typing import NamedTuple


class Trace(NamedTuple):
    file: str
    columns: dict[str, str]
    frequency_rad_s: float | None  # The authors' figures, where the log can give them.
    time_constant_s: float | None = None
    top_speed_m_s: float | None = None

    @property
    def path(self) -> Path:
        return Path(os.environ.get("RLROBOT_TRACES", "")) / self.file


_CART = {"time": "time_us:us", "position": "position:m", "input": "pwm:255"}
_BOTH = _CART | {"angle": "angle:rad"}
_COUNTS = {"time": "time_us:us", "angle": f"angle:{math.tau / 4000}"}
_LAB = {"time": "t_ms:ms", "position": "x_cm:cm", "angle": "theta_deg:deg", "input": "u:12"}

TRACES = {
    "steps": Trace("pendule_pi/logged_motion_no_offsets.csv", _BOTH, 4.67, 0.041, 0.59),
    "steps, cart only": Trace("pendule_pi/logged_motion.csv", _CART, None, 0.041, 0.59),
    "free swings": Trace("pendule_pi/logged_angles.csv", _COUNTS, 4.67),
    "joystick": Trace("pendule_pi/logged_joystick.csv", _BOTH, 4.67),
    "swing-up": Trace("labcontrole/dados_16032026_swingUp_K20_6.csv", _LAB, 6.06),
    "step and swing": Trace("labcontrole/dados_16032026_degrau_D500_I200_L.csv", _LAB, 6.06),
}
