"""A cart and its pole, in motion."""

import math
from pathlib import Path

import numpy as np
from matplotlib.patches import Rectangle

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import ACCENT, FAINT, FRAME_S, INK, SECOND, new_figure, save_animation


def animate_cart(
    time_s: Floats,
    position_m: Floats,
    angle_rad: Floats,
    duty: Floats,
    *,
    travel_m: float,
    pole_m: float,
    path: Path,
) -> None:
    """A GIF in real time. The short line under the cart points where the motor pushes."""
    times = np.arange(time_s[0], time_s[-1] + 1e-9, FRAME_S)
    rows = np.searchsorted(time_s, times + 1e-9) - 1
    end_m = max(travel_m / 2, np.abs(position_m).max())
    width_m, height_m = 0.22 * pole_m, 0.11 * pole_m
    side_m = end_m + width_m + pole_m * np.abs(np.sin(angle_rad)).max()
    bottom_m = min(1.1 * pole_m * np.cos(angle_rad).min(), -0.2 * pole_m)

    figure = new_figure(5.6, 3.4)
    axes = figure.subplots()
    axes.set(xlim=(-side_m, side_m), ylim=(bottom_m, 1.1 * pole_m), aspect="equal")
    axes.axis("off")
    ends = [-end_m - width_m / 2, end_m + width_m / 2]
    axes.plot(ends, [0, 0], color=FAINT, linewidth=3, marker="|", markersize=16, markeredgewidth=3)
    cart = axes.add_patch(Rectangle((0, -height_m / 2), width_m, height_m, color=INK))
    (push,) = axes.plot([], [], color=SECOND, linewidth=3, clip_on=False)
    (pole,) = axes.plot([], [], color=ACCENT, linewidth=4, marker="o", solid_capstyle="round")
    clock = figure.text(0.02, 0.93, "", color=INK, family="monospace")

    def pose(frame: int) -> None:
        x, angle = position_m[rows[frame]], angle_rad[rows[frame]]
        cart.set_x(x - width_m / 2)  # type: ignore[attr-defined]
        push.set_data([x, x + width_m / 2 * np.sign(duty[rows[frame]])], [-0.8 * height_m] * 2)
        pole.set_data([x, x + pole_m * math.sin(angle)], [0, pole_m * math.cos(angle)])
        clock.set_text(f"{times[frame]:5.1f} s")

    save_animation(figure, [cart, push, pole, clock], pose, len(times), path)
