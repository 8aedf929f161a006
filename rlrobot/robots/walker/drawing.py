"""A two-legged walker: in motion, as a film strip, and as a phase portrait."""

import cmath
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.plots.scene import (
    ACCENT,
    FAINT,
    INK,
    SECOND,
    Circle,
    Line,
    Scene,
    Shape,
    Signals,
    Text,
    View,
)
from rlrobot.robots.walker.dynamics import Drive, State, advance, compass_gait_of
from rlrobot.robots.walker.parameters import Walker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from rlrobot.files.logs import Log

SAMPLE_S = 0.01
TORQUES = {"hip": "hip_n_m", "ankle": "ankle_n_m"}
LEG_COLOURS = (ACCENT, SECOND)
FOOT_LIFT = 0.07  # Of the leg, as it passes the other.
LIFTED_RAD = 0.4  # With the legs further apart, the swinging one is straight.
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


COLUMNS = Walking._fields[1:]


class Skeleton(NamedTuple):
    """Points are complex numbers here: x + i y."""

    leg_m: float
    heel_m: float
    toe_m: float
    slope_rad: float

    @classmethod
    def of(cls, walker: Walker) -> "Skeleton":
        foot, slope_rad = walker.foot, math.radians(walker.ground.slope_deg)
        return cls(walker.body.leg_m, foot.heel_m, foot.toe_m, slope_rad)

    def scene(self, signals: Signals) -> Scene:
        """The view follows the hip."""
        leg = self.leg_m
        drop = 1.4 * abs(math.sin(self.slope_rad))
        view = View(-1.4 * leg, 1.4 * leg, -(0.2 + drop) * leg, 1.25 * leg)
        hip_m = signals["foot_m"] + leg * math.sin(signals["stance_rad"] - self.slope_rad)
        marks = [mark * leg / 4 - hip_m % (leg / 4) for mark in range(-8, 9)]
        shapes = (
            self.ground(0, -3 * leg, 3 * leg),
            *(self.ground(0, at, at - (0.06 + 0.08j) * leg) for at in marks),
            *self.body(signals, 0),
            view.caption(f"{signals['time_s']:.1f} s    {hip_m:z.1f} m"),
        )
        return Scene(shapes, view)

    def ground(self, x: float, *along: complex) -> Line:
        """A line through points that are measured along the slope, from `x`."""
        return _line([x + at * self._downhill for at in along], 0.015 * self.leg_m, FAINT)

    def body(self, signals: Signals, x: float) -> list[Shape]:
        """The model takes the swinging foot to be lifted clear. A bent knee shows that."""
        leg, stance, swing = self.leg_m, signals["stance_rad"], signals["swing_rad"]
        ankle = x - leg * math.sin(stance - self.slope_rad) * self._downhill
        hip = ankle + leg * complex(math.sin(stance), math.cos(stance))
        sole = [-self.heel_m * self._downhill, self.toe_m * self._downhill]

        apart = min(abs(stance - swing) / LIFTED_RAD, 1)
        reach = leg * (1 - FOOT_LIFT * math.cos(math.pi / 2 * apart) ** 2)
        height, steepness = (math.cos(angle - self.slope_rad) for angle in (stance, swing))
        if 0 < leg * height < reach * steepness:
            reach = leg * height / steepness
        down = -complex(math.sin(swing), math.cos(swing))
        knee = hip + down * complex(reach, math.sqrt(leg**2 - reach**2)) / 2
        foot = hip + down * reach

        legs = [
            [hip, ankle, *(ankle + at for at in sole)],
            [hip, knee, foot, *(foot + at for at in sole)],
        ]
        if signals["steps"] % 2:
            legs.reverse()
        lines = map(_line, legs, [0.05 * leg] * 2, LEG_COLOURS)
        return [*lines, Circle((hip.real, hip.imag), 0.095 * leg)]

    @property
    def _downhill(self) -> complex:
        return cmath.rect(1, -self.slope_rad)


def walker_figure(title: str, log: "Log", walker: Walker) -> "Figure":
    """A film strip, a phase portrait, the legs' angles and the torques."""
    from rlrobot.plots.canvas import draw_scene, new_figure

    run = resampled(log, walker)
    torques = {motor: log.signals[name] for motor, name in TORQUES.items() if name in log.signals}
    figure = new_figure(11, 7.5, title)
    layout = [["strip", "strip"], ["phase", "angles"], ["phase", "torques"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(0.9, 1, 1), width_ratios=(2, 3))  # type: ignore[arg-type]
    draw_scene(panels["strip"], _strip(run, Skeleton.of(walker)))

    for (angle, rate), colour in zip(_legs(run), LEG_COLOURS, strict=True):
        panels["phase"].plot(angle, rate, color=colour, linewidth=0.7, alpha=0.7)
        panels["angles"].plot(run.time_s, angle, color=colour, linewidth=1)
    panels["phase"].set(xlabel="angle of each leg (rad)", ylabel="its rate (rad/s)")
    panels["angles"].set(ylabel="angle of each leg (rad)")

    for (name, asked), colour in zip(torques.items(), (INK, FAINT), strict=False):
        panels["torques"].step(
            log.time_s, asked, where="post", color=colour, linewidth=1, label=name
        )
    panels["torques"].set(xlabel="time (s)", ylabel="torque asked for (N m)")
    panels["torques"].sharex(panels["angles"])
    if torques:
        panels["torques"].legend(loc="lower right", ncols=2)
    for name in ("phase", "angles", "torques"):
        panels[name].grid(alpha=0.3)
    return figure


def _strip(run: Walking, skeleton: Skeleton) -> Scene:
    """The last whole stride, or all of a run that has none, with the poses side by side."""
    strikes = np.flatnonzero(np.diff(run.steps)) + 1
    whole = len(strikes) > STRIP_STEPS
    first, last = strikes[[-1 - STRIP_STEPS, -1]] if whole else (0, len(run.time_s) - 1)
    leg = skeleton.leg_m
    shapes: list[Shape] = []
    for place, row in enumerate(np.linspace(first, last, STRIP_POSES).round().astype(int)):
        x = place * 0.85 * leg
        shapes += [
            skeleton.ground(x, -0.39 * leg, 0.39 * leg),
            *skeleton.body({name: values[row] for name, values in run._asdict().items()}, x),
            Text((x, -0.28 * leg), f"{run.time_s[row]:.2f} s", 0.14 * leg, centred=True),
        ]
    right = 0.85 * STRIP_POSES - 0.35
    return Scene(shapes, View(-0.5 * leg, right * leg, -0.3 * leg, 1.15 * leg))


def _legs(run: Walking) -> list[tuple[Floats, Floats]]:
    """The angle and rate of one leg and of the other, whichever of them stands."""
    return [
        (
            np.where(stands, run.stance_rad, run.swing_rad),
            np.where(stands, run.stance_rate_rad_s, run.swing_rate_rad_s),
        )
        for stands in (run.steps % 2 == 0, run.steps % 2 == 1)
    ]


def _line(points: list[complex], width: float, colour: str) -> Line:
    return Line([(point.real, point.imag) for point in points], width, colour)


def resampled(log: "Log", walker: Walker) -> Walking:
    """Rows are too far apart to draw a step from, so simulate on from each to the next."""
    model, idle = compass_gait_of(walker), np.zeros_like(log.time_s)
    torques = [log.signals.get(column, idle) for column in TORQUES.values()]
    rows = np.column_stack([log.time_s, *(log.signals[name] for name in COLUMNS), *torques])
    if not (np.abs(rows[:, 1:]) < 1e9).all() or (np.diff(log.time_s) <= 0).any():
        raise BadInput("The recording has cells with no number, or its time does not rise.")
    samples = []
    for (time_s, *sensors, hip, ankle), next_s in zip(rows.tolist(), log.time_s[1:], strict=False):
        count = max(round((next_s - time_s) / SAMPLE_S), 1)
        state, step_s = State(*sensors), float(next_s - time_s) / count
        for sample in range(count):
            samples.append((time_s + sample * step_s, *state[: len(COLUMNS)]))
            state = advance(model, state, Drive(hip, ankle, 0.0), step_s)
    return Walking(*np.array([*samples, rows[-1, : len(Walking._fields)]]).T)
