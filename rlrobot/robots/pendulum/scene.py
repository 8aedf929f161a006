"""A cart and its pole."""

import math
from typing import NamedTuple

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
)


class Cart(NamedTuple):
    end_m: float  # From the middle of the track.
    pole_m: float
    tilt_rad: float  # The furthest from upright that the view has room for.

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
