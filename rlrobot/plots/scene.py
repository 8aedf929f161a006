"""A robot at one instant, as plain data. Lengths are in metres, with y up.

Whatever shows a robot draws these shapes, so a robot describes its looks only once.
"""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from rlrobot.kernels import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, ACCENT, SECOND, FAINT = "#22303c", "#d9480f", "#1c7ed6", "#adb5bd"
FRAME_S = 0.04  # Of an animation.

Point: TypeAlias = tuple[float, float]


class Line(NamedTuple):
    """Through any number of points, with round ends and joints."""

    points: Sequence[Point]
    width: float
    colour: str = INK


class Circle(NamedTuple):
    centre: Point
    radius: float
    colour: str = INK


class Box(NamedTuple):
    centre: Point
    width: float
    height: float
    colour: str = INK


class Text(NamedTuple):
    at: Point  # On the baseline.
    text: str
    size: float
    colour: str = INK
    centred: bool = False  # Otherwise it starts at `at`.


Shape: TypeAlias = Line | Circle | Box | Text


class View(NamedTuple):
    """The part of the plane that is shown."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def caption(self, text: str) -> Text:
        """In the top left corner."""
        size = max(self.width / 36, self.height / 26)
        return Text((self.left + 0.7 * size, self.top - 1.4 * size), text, size)


class Scene(NamedTuple):
    shapes: Sequence[Shape]  # Later ones cover earlier ones.
    view: View


Signals: TypeAlias = Mapping[str, float]  # A row of a recording: time_s, sensors and commands.
Drawing: TypeAlias = Callable[[Signals], Scene]
Picture: TypeAlias = "Figure | list[Scene]"  # A still, or the frames of an animation.


class Request(NamedTuple):
    """Which kind of picture is wanted, and of which stretch of a run."""

    animated: bool = False
    start_s: float = 0.0
    seconds: float = inf


def animation(drawing: Drawing, time_s: Floats, signals: Mapping[str, Floats]) -> list[Scene]:
    """In real time. Each frame shows the last row before it."""
    times = np.arange(time_s[0], time_s[-1] + 1e-9, FRAME_S)
    rows = np.searchsorted(time_s, times + 1e-9) - 1
    return [
        drawing({name: float(values[row]) for name, values in signals.items()} | {"time_s": now})
        for now, row in zip(times.tolist(), rows, strict=True)
    ]
