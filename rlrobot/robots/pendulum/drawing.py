"""A cart and its pole."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rlrobot.plots.scene import (
    ACCENT,
    FAINT,
    SECOND,
    Box,
    Circle,
    Line,
    Scene,
    Shape,
    Signals,
    View,
    animation,
)
from rlrobot.rig import Rig
from rlrobot.robot import with_signals

if TYPE_CHECKING:
    from rlrobot.files.logs import Log

ROD_PER_PENDULUM = 1.5  # A uniform rod swings like a simple pendulum two thirds as long.
FALLEN_RAD = 0.5
DRAWN = ("position_m", "angle_rad")


class Cart(NamedTuple):
    end_m: float  # From the middle of the track.
    pole_m: float
    tilt_rad: float = FALLEN_RAD  # The furthest from upright that the view has room for.

    @classmethod
    def of(cls, rig: Rig, tilt_rad: float = math.pi) -> "Cart":
        return cls(rig.cart.travel_m / 2, ROD_PER_PENDULUM * rig.pole.length_m, tilt_rad)

    def animate(self, log: "Log", title: str) -> list[Scene]:
        log = with_signals(log, DRAWN, title)
        return animation(self.holding(log).scene, log.time_s, log.signals)

    def holding(self, log: "Log") -> "Cart":
        """In a view that just holds the run, if there is one."""
        if not (set(DRAWN) <= log.signals.keys() and len((log := log.complete()).time_s)):
            return self
        end_m = max(self.end_m, np.abs(log.signals["position_m"]).max())
        tilt_rad = math.acos(np.cos(log.signals["angle_rad"]).min())
        return self._replace(end_m=end_m, tilt_rad=tilt_rad)

    def scene(self, signals: Signals) -> Scene:
        """The short line under the cart points where the motor pushes."""
        x, angle, duty = signals["position_m"], signals["angle_rad"], signals.get("duty", 0.0)
        pole = self.pole_m
        size = max(pole, self.end_m / 1.2)  # On a long track, the parts are drawn stouter.
        width, height, stroke = 0.22 * size, 0.11 * size, 0.03 * size
        end = self.end_m + width / 2
        side = end + width / 2 + pole * math.sin(min(self.tilt_rad, math.pi / 2))
        side = max(side, 0.9 * pole)
        bottom = min(1.1 * pole * math.cos(self.tilt_rad), -0.2 * size)
        view = View(-side, side, bottom, pole + 0.25 * size)

        tip = x + pole * math.sin(angle), pole * math.cos(angle)
        push = [(x, -0.8 * height), (x + math.copysign(width / 2, duty), -0.8 * height)]
        shapes: list[Shape] = [
            Line([(-end, 0), (end, 0)], 0.75 * stroke, FAINT),
            *(Box((at, 0), 0.75 * stroke, height, FAINT) for at in (-end, end)),
            Box((x, 0), width, height),
            *([Line(push, 0.75 * stroke, SECOND)] if duty else []),
            Line([(x, 0), tip], stroke, ACCENT),
            *(Circle(at, 0.9 * stroke, ACCENT) for at in ((x, 0), tip)),
            view.caption(f"{signals['time_s']:.1f} s"),
        ]
        return Scene(shapes, view)


def aligned(log: "Log", title: str) -> "Log":
    """Centred on the track, and with the angle's zero and sign such that the pole hangs down."""
    from rlrobot.robots.pendulum.identification.pole import upright_angles

    log = with_signals(log, DRAWN, title)
    position_m = log.signals["position_m"]
    signals = {
        "position_m": position_m - (position_m.min() + position_m.max()) / 2,
        "angle_rad": upright_angles(log),
    }
    return replace(log, signals=log.signals | signals)
