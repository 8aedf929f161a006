"""The classroom walker: an animation, a film strip, and its cycle among the 16 states."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import ACCENT, FAINT, FRAME_S, INK, SECOND, new_figure, save_animation
from rlrobot.plots.grids import VALUE_COLOURS

MOVE_S = 0.32
REACH, LIFT, HIP, BONE = 0.26, 0.24, 0.92, 0.485  # A foot's travel; the hip's height; half a leg.


class Pose(NamedTuple):
    state: int
    left: tuple[bool, bool]  # Forward, and up.
    right: tuple[bool, bool]
    pushes: int  # So far.
    caption: str  # How it got here.

    @property
    def numbers(self) -> Floats:
        """The hip's place, then each foot's: from under the hip, and from the ground."""
        feet = [(REACH * (2 * ahead - 1), LIFT * up) for ahead, up in (self.left, self.right)]
        if self.left[1] and self.right[1]:
            return np.array([2 * REACH * self.pushes, 0.12, 0.8, 0.1, 0.9, 0.02])
        return np.array([2 * REACH * self.pushes, HIP, *feet[0], *feet[1]])


class Body:
    def __init__(self, axes: Axes, width: float) -> None:
        def limb(colour: str) -> Artist:
            return axes.plot([], [], color=colour, lw=width, solid_capstyle="round")[0]

        self.left, self.right, self.trunk = map(limb, (SECOND, ACCENT, INK))
        (self.head,) = axes.plot([], [], "o", color=INK, markersize=4 * width)
        self.artists = [self.left, self.right, self.trunk, self.head]

    def place(self, x: float, hip: float, *feet: float) -> None:
        for leg, (ahead, up) in ((self.left, feet[:2]), (self.right, feet[2:])):
            drop = hip - up
            bend = math.sqrt(max(BONE**2 / (ahead**2 + drop**2) - 0.25, 0.0))
            knee = x + ahead / 2 + bend * drop, hip - drop / 2 + bend * ahead
            leg.set(data=([x, knee[0], x + ahead, x + ahead + 0.1], [hip, knee[1], up, up]))
        tilt = 1.5 * (HIP - hip) / (HIP - 0.12)  # It falls on its back.
        spine = np.array([0, 0.5, 0.62])
        xs, ys = x - math.sin(tilt) * spine, hip + math.cos(tilt) * spine
        self.trunk.set(data=(xs[:2], ys[:2]))
        self.head.set_data(xs[2:], ys[2:])


def animate_gait(poses: Sequence[Pose], start_s: float, seconds: float, path: Path) -> None:
    """The view follows the walker, so that it is the ground that moves."""
    figure = new_figure(4.2, 3.0)
    axes = figure.subplots()
    axes.set(xlim=(-1.4, 1.4), ylim=(-0.2, 1.8), aspect="equal")
    axes.axis("off")
    axes.axhline(-0.03, color=FAINT, linewidth=2)
    (stones,) = axes.plot([], [], "|", color=FAINT, markersize=8, markeredgewidth=2)
    body = Body(axes, 5)
    caption = figure.text(0.03, 0.92, "", color=INK, family="monospace")
    last = len(poses) - 1

    def pose(frame: int) -> None:
        moves = min((start_s + frame * FRAME_S) / MOVE_S, last)
        done = min(int(moves), last - 1)
        share = (1 - math.cos(math.pi * (moves - done))) / 2
        x, *rest = (1 - share) * poses[done].numbers + share * poses[done + 1].numbers
        body.place(0.0, *rest)
        stones.set_data(np.arange(-3, 5) * 2 * REACH - x % (2 * REACH), [-0.08] * 8)
        caption.set_text(poses[done + 1].caption)

    frames = max(round(min(seconds, last * MOVE_S + 1 - start_s) / FRAME_S), 1)
    save_animation(figure, [stones, *body.artists, caption], pose, frames, path)


def gait_figure(
    title: str, poses: Sequence[Pose], approach: int, values: Floats, names: Sequence[str]
) -> Figure:
    """The first `approach` of the poses lead up to the cycle."""
    figure = new_figure(11, 7.4 if poses else 5, title)
    if poses:
        strip, portrait = figure.subplots(2, height_ratios=(1, 2))
        _draw_strip(strip, poses)
    else:
        portrait = figure.subplots()
    image = portrait.imshow(values, cmap=VALUE_COLOURS, origin="lower")
    figure.colorbar(image, label="value", pad=0.02)
    portrait.set_xticks(range(4), [name.replace("-", "\n") for name in names])
    portrait.set_yticks(range(4), names)
    portrait.set_xlabel("right leg", color=ACCENT)
    portrait.set_ylabel("left leg", color=SECOND)
    for (left, right), value in np.ndenumerate(values):
        portrait.text(right, left, f"{value:z.3g}", ha="center", va="center", color=INK)
    for index, pair in enumerate(pairwise(poses)):
        before, after = (divmod(pose.state, 4)[::-1] for pose in pair)
        arrow = {
            "arrowstyle": "-|>",
            "color": FAINT if index < approach else INK,
            "linewidth": 2,
            "shrinkA": 17,
            "shrinkB": 17,
            "connectionstyle": "arc3,rad=0.2",
        }
        portrait.annotate("", after, before, arrowprops=arrow)
    return figure


def _draw_strip(axes: Axes, poses: Sequence[Pose]) -> None:
    spacing, slots = 1.25, max(len(poses), 9)
    axes.set(xlim=(-0.7, spacing * slots - 0.3), ylim=(-0.35, 1.75), aspect="equal")
    axes.axis("off")
    axes.axhline(-0.03, color=FAINT, linewidth=2)
    for index, pose in enumerate(poses):
        Body(axes, 32 / slots).place(index * spacing, *pose.numbers[1:])
        axes.text(index * spacing, -0.28, pose.caption, ha="center", color=INK, size=90 / slots)
