"""A two-legged walker: in motion, as a film strip, and as a phase portrait."""

import cmath
import math
from itertools import pairwise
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
from rlrobot.robots.walker.dynamics import RAMP_LEGS, Drive, State, advance, compass_gait_of, rise_m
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


class Treads(NamedTuple):
    """The ground: a tread for each footfall. Heights are out of the slope."""

    footfalls_m: Floats
    heights_m: Floats
    edges_m: Floats

    def at(self, along_m: float) -> complex:
        return complex(along_m, self.heights_m[np.searchsorted(self.edges_m, along_m)])

    def outline(self, from_m: float, to_m: float) -> list[complex]:
        edges = range(*np.searchsorted(self.edges_m, [from_m, to_m]))
        corners = (
            complex(self.edges_m[at], self.heights_m[at + up]) for at in edges for up in (0, 1)
        )
        return [self.at(from_m), *corners, self.at(to_m)]


class Skeleton(NamedTuple):
    """Points are complex numbers here: x + i y, or along the slope + i out of it."""

    leg_m: float
    heel_m: float
    toe_m: float
    slope_rad: float
    roughness_m: float
    footfalls_m: tuple[float, ...]  # With none, the ground is known only around the standing foot.

    @classmethod
    def of(cls, walker: Walker, log: "Log | None" = None) -> "Skeleton":
        foot, ground = walker.foot, walker.ground
        footfalls = tuple(np.unique(log.signals["foot_m"]).tolist()) if log else ()
        terrain = math.radians(ground.slope_deg), ground.roughness_m, footfalls
        return cls(walker.body.leg_m, foot.heel_m, foot.toe_m, *terrain)

    def scene(self, signals: Signals) -> Scene:
        """The view follows the hip."""
        leg, treads, hip_m = self.leg_m, self.treads(signals), self.hip_m(signals)
        drop = 1.4 * abs(math.sin(self.slope_rad)) + 2 * self.roughness_m / leg
        view = View(-1.4 * leg, 1.4 * leg, -(0.2 + drop) * leg, 1.25 * leg)
        marks = (treads.at((hip_m // (leg / 4) + mark) * leg / 4) for mark in range(-8, 9))
        hatching = ([at, at - (0.06 + 0.08j) * leg] for at in marks)
        shapes = (
            *(self._ground(signals, 0, line) for line in hatching),
            *self.pose(signals, 0, 3 * leg),
            view.caption(f"{signals['time_s']:.1f} s    {hip_m:z.1f} m    {self.terrain}".strip()),
        )
        return Scene(shapes, view)

    @property
    def terrain(self) -> str:
        slope_deg = math.degrees(self.slope_rad)
        slope = f"{abs(slope_deg):g}° {'down' if slope_deg > 0 else 'up'}" if slope_deg else ""
        steps = f"steps of {100 * self.roughness_m:g} cm" if self.roughness_m else ""
        return ", ".join(filter(None, [slope, steps]))

    def hip_m(self, signals: Signals) -> float:
        return signals["foot_m"] + self.leg_m * math.sin(signals["stance_rad"] - self.slope_rad)

    def treads(self, signals: Signals) -> Treads:
        known = self.footfalls_m or (signals["foot_m"],)
        places = np.array([*known, known[-1] + RAMP_LEGS * self.leg_m])
        heights = np.cumsum([0.0, *(rise_m(self.roughness_m, each) for each in known)])
        return Treads(places, heights, (places[:-1] + self.toe_m + places[1:] - self.heel_m) / 2)

    def pose(self, signals: Signals, x: float, reach_m: float) -> list[Shape]:
        """The walker with its hip over `x`, and the ground for `reach_m` either way."""
        hip_m = self.hip_m(signals)
        outline = self.treads(signals).outline(hip_m - reach_m, hip_m + reach_m)
        return [self._ground(signals, x, outline), *self._body(signals, x)]

    def _placed(self, signals: Signals, x: float, points: list[complex]) -> list[complex]:
        """From along the slope to the picture, which glides from one tread to the next."""
        treads, hip_m = self.treads(signals), self.hip_m(signals)
        origin = complex(hip_m, np.interp(hip_m, treads.footfalls_m, treads.heights_m))
        return [x + (point - origin) * self._downhill for point in points]

    def _ground(self, signals: Signals, x: float, points: list[complex]) -> Line:
        return _line(self._placed(signals, x, points), 0.015 * self.leg_m, FAINT)

    def _body(self, signals: Signals, x: float) -> list[Shape]:
        """The model takes the swinging foot to be lifted clear. A bent knee shows that."""
        leg, stance, swing = self.leg_m, signals["stance_rad"], signals["swing_rad"]
        treads = self.treads(signals)
        standing = treads.at(signals["foot_m"])
        (ankle,) = self._placed(signals, x, [standing])
        hip = ankle + leg * complex(math.sin(stance), math.cos(stance))
        sole = [-self.heel_m * self._downhill, self.toe_m * self._downhill]

        apart = min(abs(stance - swing) / LIFTED_RAD, 1)
        reach = leg * (1 - FOOT_LIFT * math.cos(math.pi / 2 * apart) ** 2)
        height, steepness = (math.cos(angle - self.slope_rad) for angle in (stance, swing))
        below = treads.at(self.hip_m(signals) - leg * math.sin(swing - self.slope_rad))
        height += (standing - below).imag / leg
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

    run, skeleton = resampled(log, walker), Skeleton.of(walker, log)
    torques = {motor: log.signals[name] for motor, name in TORQUES.items() if name in log.signals}
    figure = new_figure(11, 7.5, title)
    layout = [["strip", "strip"], ["phase", "angles"], ["phase", "torques"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(0.9, 1, 1), width_ratios=(2, 3))  # type: ignore[arg-type]
    draw_scene(panels["strip"], _strip(run, skeleton))
    panels["strip"].set_title(
        f"This run: {skeleton.terrain or 'level ground'}", loc="left", size=10
    )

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
    """The run's end, from about a stride before, with the poses side by side."""
    strikes = np.flatnonzero(np.diff(run.steps)) + 1
    first = strikes[-1 - STRIP_STEPS] if len(strikes) > STRIP_STEPS else 0
    last = len(run.time_s) - 1
    leg = skeleton.leg_m
    shapes: list[Shape] = []
    for place, row in enumerate(np.linspace(first, last, STRIP_POSES).round().astype(int)):
        x = place * 0.85 * leg
        shapes += [
            *skeleton.pose({name: at[row] for name, at in run._asdict().items()}, x, 0.39 * leg),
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
    samples, torque = [], (0.0, 0.0)
    for (time_s, *sensors, hip, ankle), later in pairwise(rows.tolist()):
        count = max(round((later[0] - time_s) / SAMPLE_S), 1)
        state, step_s = State(*sensors), (later[0] - time_s) / count
        steps = State(*later[1:-2]).steps
        for sample in range(count):
            samples.append((time_s + sample * step_s, *state[: len(COLUMNS)]))
            if (sample + 0.5) * step_s > walker.sensors.delay_s or count == 1:
                torque = hip, ankle
            moved = advance(model, state, Drive(*torque, 0.0), step_s)
            if moved.steps <= steps:  # Noise must not bring on a strike that the rows deny.
                state = moved
    return Walking(*np.array([*samples, rows[-1, : len(Walking._fields)]]).T)
