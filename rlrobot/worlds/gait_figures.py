"""The classroom walker: an animation, a film strip, and its cycle among the 16 states."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import draw_scene, new_figure
from rlrobot.plots.scene import ACCENT, FAINT, INK, SECOND, Circle, Line, Scene, Shape, Text, View
from rlrobot.worlds.grid_figures import VALUE_COLOURS

MOVE_S = 0.32
REACH, LIFT, HIP, BONE = 0.26, 0.24, 0.92, 0.485  # A foot's travel; the hip's height; half a leg.
LIMB = 0.05
VIEW = View(-1.45, 1.45, -0.25, 1.85)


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


def gait_scene(poses: Sequence[Pose], time_s: float) -> Scene:
    """The view follows the walker, so that it is the ground that moves."""
    moves = min(time_s / MOVE_S, len(poses) - 1)
    done = min(int(moves), len(poses) - 2)
    share = (1 - math.cos(math.pi * (moves - done))) / 2
    x, *rest = (1 - share) * poses[done].numbers + share * poses[done + 1].numbers
    stones = np.arange(-3, 5) * 2 * REACH - x % (2 * REACH)
    shapes = (
        _ground(VIEW),
        *(Line([(at, -0.04), (at, -0.11)], 0.02, FAINT) for at in stones),
        *_body(0.0, *rest),
        VIEW.caption(poses[done + 1].caption),
    )
    return Scene(shapes, VIEW)


def gait_figure(
    title: str, poses: Sequence[Pose], approach: int, values: Floats, names: Sequence[str]
) -> Figure:
    """The first `approach` of the poses lead up to the cycle."""
    figure = new_figure(11, 7.4 if poses else 5, title)
    if poses:
        strip, portrait = figure.subplots(2, height_ratios=(1, 2))
        draw_scene(strip, _strip(poses))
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


def _strip(poses: Sequence[Pose]) -> Scene:
    spacing = 1.25
    view = View(-0.7, spacing * max(len(poses), 9) - 0.3, -0.35, 1.75)
    shapes: list[Shape] = [_ground(view)]
    for index, pose in enumerate(poses):
        shapes += _body(index * spacing, *pose.numbers[1:])
        shapes.append(Text((index * spacing, -0.28), pose.caption, 0.16, centred=True))
    return Scene(shapes, view)


def _ground(view: View) -> Line:
    return Line([(view.left, -0.035), (view.right, -0.035)], 0.02, FAINT)


def _body(x: float, hip: float, *feet: float) -> list[Shape]:
    legs = []
    for colour, (ahead, up) in ((SECOND, feet[:2]), (ACCENT, feet[2:])):
        drop = hip - up
        bend = math.sqrt(max(BONE**2 / (ahead**2 + drop**2) - 0.25, 0.0))
        knee = x + ahead / 2 + bend * drop, hip - drop / 2 + bend * ahead
        legs.append(Line([(x, hip), knee, (x + ahead, up), (x + ahead + 0.1, up)], LIMB, colour))
    tilt = 1.5 * (HIP - hip) / (HIP - 0.12)  # It falls on its back.
    neck, head = ((x - math.sin(tilt) * up, hip + math.cos(tilt) * up) for up in (0.5, 0.62))
    return [*legs, Line([(x, hip), neck], LIMB), Circle(head, 2 * LIMB)]
