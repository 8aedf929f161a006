"""A two-legged walker: in motion, as a film strip, and as a phase portrait."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import ACCENT, FAINT, FRAME_S, INK, SECOND, new_figure, save_animation

LEG_COLOURS = (ACCENT, SECOND)
FOOT_LIFT = 0.07  # Of the leg, in mid-swing.
STRIP_POSES = 13
STRIP_STEPS = 2


class Walking(NamedTuple):
    """A run, sampled finely. Angles are from the vertical, positive with the hip ahead."""

    time_s: Floats
    stance_rad: Floats
    swing_rad: Floats
    stance_rate_rad_s: Floats
    swing_rate_rad_s: Floats
    foot_m: Floats
    steps: Floats


class Build(NamedTuple):
    leg_m: float
    heel_m: float
    toe_m: float
    slope_rad: float

    @property
    def ground(self) -> complex:
        """The way that the ground runs. Points are complex numbers here: x + i y."""
        return complex(math.cos(self.slope_rad), -math.sin(self.slope_rad))


def animate_walker(run: Walking, build: Build, path: Path) -> None:
    """A GIF in real time. The view follows the hip."""
    times = np.arange(run.time_s[0], run.time_s[-1] + 1e-9, FRAME_S)
    rows = np.searchsorted(run.time_s, times + 1e-9) - 1
    leg = build.leg_m
    figure = new_figure(4.8, 2.4)
    axes = figure.subplots()
    drop = 1.4 * abs(math.sin(build.slope_rad))
    axes.set(xlim=(-1.4 * leg, 1.4 * leg), ylim=(-(0.25 + drop) * leg, 1.2 * leg), aspect="equal")
    axes.axis("off")
    axes.plot(*_xy(np.array([-3, 3]) * leg * build.ground), color=FAINT, linewidth=2)
    (marks,) = axes.plot([], [], color=FAINT, linewidth=1.5)
    body = _add_body(axes, size=1.0)
    clock = figure.text(0.02, 0.9, "", color=INK, family="monospace")

    def pose(frame: int) -> None:
        row = rows[frame]
        hip_m = run.foot_m[row] + leg * math.sin(run.stance_rad[row] - build.slope_rad)
        _arrange(body, run, build, row, -hip_m * build.ground)
        along = (np.arange(-8, 9) * leg / 4 - hip_m % (leg / 4))[:, None]
        hatching = along + np.array([0, -(0.06 + 0.08j) * leg, np.nan])
        marks.set_data(*_xy(hatching.ravel() * build.ground))
        clock.set_text(f"{times[frame]:5.1f} s {hip_m:6.1f} m")

    save_animation(figure, [marks, *body, clock], pose, len(times), path)


def walker_figure(
    title: str, run: Walking, build: Build, torques: Mapping[str, tuple[Floats, Floats]]
) -> Figure:
    """A film strip, a phase portrait, and the legs' angles and `torques` (times and values)."""
    figure = new_figure(11, 7.5, title)
    layout = [["strip", "strip"], ["phase", "angles"], ["phase", "torques"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(0.9, 1, 1), width_ratios=(2, 3))  # type: ignore[arg-type]
    _draw_strip(panels["strip"], run, build)

    for (angle, rate), colour in zip(_legs(run), LEG_COLOURS, strict=True):
        panels["phase"].plot(angle, rate, color=colour, linewidth=0.7, alpha=0.7)
        panels["angles"].plot(run.time_s, angle, color=colour, linewidth=1)
    panels["phase"].set(xlabel="angle of each leg (rad)", ylabel="its rate (rad/s)")
    panels["angles"].set(ylabel="angle of each leg (rad)")

    for (name, signal), colour in zip(torques.items(), (INK, FAINT), strict=False):
        panels["torques"].step(*signal, where="post", color=colour, linewidth=1, label=name)
    panels["torques"].set(xlabel="time (s)", ylabel="torque asked for (N m)")
    panels["torques"].sharex(panels["angles"])
    if torques:
        panels["torques"].legend(loc="lower right", ncols=2)
    for name in ("phase", "angles", "torques"):
        panels[name].grid(alpha=0.3)
    return figure


def _draw_strip(axes: Axes, run: Walking, build: Build) -> None:
    """The last whole stride, or all of a run that has none, with the poses side by side."""
    strikes = np.flatnonzero(np.diff(run.steps)) + 1
    whole = len(strikes) > STRIP_STEPS
    first, last = strikes[[-1 - STRIP_STEPS, -1]] if whole else (0, len(run.time_s) - 1)
    leg = build.leg_m
    for place, row in enumerate(np.linspace(first, last, STRIP_POSES).round().astype(int)):
        middle = place * 0.85 * leg
        hip_m = run.foot_m[row] + leg * math.sin(run.stance_rad[row] - build.slope_rad)
        ground = middle + np.array([-0.39, 0.39]) * leg * build.ground
        axes.plot(*_xy(ground), color=FAINT, linewidth=1.5)
        _arrange(_add_body(axes, size=0.55), run, build, row, middle - hip_m * build.ground)
        axes.text(middle, -0.28 * leg, f"{run.time_s[row]:.2f} s", ha="center", size="small")
    right = 0.85 * STRIP_POSES - 0.35
    axes.set(xlim=(-0.5 * leg, right * leg), ylim=(-0.3 * leg, 1.15 * leg), aspect="equal")
    axes.axis("off")


def _legs(run: Walking) -> list[tuple[Floats, Floats]]:
    """The angle and rate of one leg and of the other, whichever of them stands."""
    return [
        (
            np.where(stands, run.stance_rad, run.swing_rad),
            np.where(stands, run.stance_rate_rad_s, run.swing_rate_rad_s),
        )
        for stands in (run.steps % 2 == 0, run.steps % 2 == 1)
    ]


def _add_body(axes: Axes, size: float) -> list[Line2D]:
    """Lines for the two legs and the hip."""
    style = {"linewidth": 6 * size, "solid_capstyle": "round", "solid_joinstyle": "round"}
    legs = [axes.plot([], [], color=colour, **style)[0] for colour in LEG_COLOURS]  # type: ignore[arg-type]
    return [*legs, *axes.plot([], [], color=INK, marker="o", markersize=22 * size)]


def _arrange(body: list[Line2D], run: Walking, build: Build, row: int, origin: complex) -> None:
    """The model takes the swinging foot to be lifted clear. A bent knee shows that."""
    leg, stance, swing = build.leg_m, run.stance_rad[row], run.swing_rad[row]
    ankle = origin + run.foot_m[row] * build.ground
    hip = ankle + leg * complex(math.sin(stance), math.cos(stance))
    sole = np.array([-build.heel_m, build.toe_m]) * build.ground

    reach = leg * (1 - FOOT_LIFT * math.sin(math.pi * _swing_phase(run, row)) ** 2)
    height, steepness = (math.cos(angle - build.slope_rad) for angle in (stance, swing))
    if 0 < leg * height < reach * steepness:
        reach = leg * height / steepness
    down = -complex(math.sin(swing), math.cos(swing))
    knee = hip + down * complex(reach, math.sqrt(leg**2 - reach**2)) / 2
    foot = hip + down * reach

    standing = int(run.steps[row] % 2)
    body[standing].set_data(*_xy([hip, ankle, *(ankle + sole)]))
    body[1 - standing].set_data(*_xy([hip, knee, foot, *(foot + sole)]))
    body[2].set_data(*_xy([hip]))


def _swing_phase(run: Walking, row: int) -> float:
    """How far the step has got, from 0 to 1. One that the run cuts off is as long as most."""
    first, end = np.searchsorted(run.steps, run.steps[row] + np.array([0, 1]))
    is_whole = first > 0 and end < len(run.steps)
    usual = len(run.steps) / max(run.steps[-1] - run.steps[0], 1)
    length = end - first if is_whole else max(end - first, usual)
    return float((row - first) / length if first else 1 - (end - row) / length)


def _xy(points: list[complex] | NDArray[np.complex128]) -> tuple[Floats, Floats]:
    return np.real(points), np.imag(points)
