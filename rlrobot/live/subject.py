"""What the page is showing. A run adds rows to it, and never waits for anybody to read them."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rlrobot.control.trace import OBSERVED
from rlrobot.controllers import ControlLaw, TableLaw
from rlrobot.devices.protocol import Channel
from rlrobot.errors import BadInput
from rlrobot.kernels import Numbers
from rlrobot.live.heat_maps import HeatMap
from rlrobot.live.pace import Pace
from rlrobot.plots.scene import ACCENT, FAINT, Drawing, Line, Scene, Shape, Signals, Text, View
from rlrobot.robot import robot_named, robot_of
from rlrobot.tasks.task import CUSTOM_PREFIX, RobotTask, Task
from rlrobot.worlds.world import World

KEPT_ROWS = 2000
MOST_BARS = 8
TIME = Channel("time_s", "s")


class Row(NamedTuple):
    number: int
    clock: float  # Unlike a run's own time, it never goes back between episodes.
    values: Sequence[float]


class Slider(NamedTuple):
    """A number that the page may set."""

    low: float
    high: float
    read: Callable[[], float]
    move: Callable[[float], None]


@dataclass(eq=False)
class Subject:
    title: str
    source: str  # Such as "simulator".
    channels: Sequence[Channel]  # A recording's columns, from `TIME` on.
    drawing: Drawing | None
    window: float  # Of the clock, that the signals show.
    pace: Pace | None = None  # A real robot has none.
    can_poke: bool = False
    target: Slider | None = None
    position: Slider | None = None  # In a replay.
    stages: Sequence[HeatMap] = ()
    law: ControlLaw | None = None
    caption: str = ""
    rows: deque[Row] = field(default_factory=lambda: deque(maxlen=KEPT_ROWS))
    pokes: deque[float] = field(default_factory=lambda: deque(maxlen=4))
    clock: float = 0.0
    count: int = 0

    def add(self, values: Sequence[float], lasts: float) -> None:
        self.count += 1
        self.rows.append(Row(self.count, self.clock, values))
        self.clock += lasts

    def hand_over_pokes(self, poke: Callable[[float], None] | None) -> None:
        """Called between two steps, by the thread that takes them."""
        while poke and self.pokes:
            poke(self.pokes.popleft())

    def signals(self, row: Row) -> dict[str, float]:
        return {each.name: value for each, value in zip(self.channels, row.values, strict=False)}

    def table_in_charge(self, signals: Signals) -> tuple[int, Numbers | None]:
        """The stage, and the observation as its table sees it."""
        stage = signals.get("stage", 0)
        seen = [value for name, value in signals.items() if name.startswith(OBSERVED)]
        if not (seen and 0 <= stage < len(self.stages) and all(map(math.isfinite, seen))):
            return 0, None
        target = float(self.law.target[0]) if isinstance(self.law, TableLaw) else 0.0
        return int(stage), self.stages[int(stage)].seen(seen, target)


def drawing_of(task: Task[Any], sensors: Sequence[str]) -> Drawing | None:
    """A world on a map needs none: its table is its picture."""
    if isinstance(task, World):
        return task.drawing() or (None if task.has_model and task.marks else Bars(sensors))
    robot = robot_of(task)
    if isinstance(task, RobotTask) and not (robot.tasks or task.name.startswith(CUSTOM_PREFIX)):
        robot = robot_named(task.spec.robot) or robot  # No robot lists a subtask.
    try:
        return robot.drawing(task)
    except BadInput:
        return Bars(sensors)


class Bars:
    """For a robot with no drawing: a bar for each sensor, scaled to the most that it has read."""

    def __init__(self, sensors: Sequence[str]) -> None:
        self._most = dict.fromkeys(sensors[:MOST_BARS], 1e-9)

    def __call__(self, signals: Signals) -> Scene:
        shapes: list[Shape] = []
        for line, name in enumerate(self._most):
            value, y = signals[name], -0.4 * line
            most = self._most[name] = max(self._most[name], abs(value))
            shapes += [
                Line([(-1, y), (1, y)], 0.015, FAINT),
                Line([(0, y), (value / most, y)], 0.08, ACCENT),
                Text((0, y + 0.1), f"{name}  {value:.3g}", 0.09, centred=True),
            ]
        return Scene(shapes, View(-1.2, 1.2, 0.2 - 0.4 * len(self._most), 0.3))
