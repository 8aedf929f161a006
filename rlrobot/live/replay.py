"""Plays a log back, or a policy in its simulator, until Ctrl-C or the page's button."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from rlrobot.control.pairing import Pairing
from rlrobot.devices.protocol import Channel
from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.live.curve import Curve
from rlrobot.live.heat_maps import heat_maps
from rlrobot.live.pace import Pace
from rlrobot.live.simulation import Playing, Simulation, window_s
from rlrobot.live.subject import KEPT_ROWS, TIME, Bars, Slider, Subject
from rlrobot.plots.scene import Drawing
from rlrobot.policy import Policy
from rlrobot.robot import Robot

LONGEST_GAP_S = 1.0


class Replay:
    curve = None

    def __init__(self, log: Log, robot: Robot, title: str, pace: Pace) -> None:
        self._times, self._pace = log.time_s, pace
        self._rows = np.column_stack([log.time_s, *log.signals.values()])
        self._next = 0
        self._sought: int | None = None
        units = log.about.get("units")
        units = units if isinstance(units, dict) else {}
        channels = TIME, *(Channel(name, str(units.get(name, ""))) for name in log.signals)
        period_s = float(np.median(np.diff(log.time_s))) if len(log.time_s) > 1 else 0.0
        window = min(window_s(period_s), KEPT_ROWS * period_s or 1.0)
        self.subject = Subject(title, "replay", channels, _drawing_of(log, robot), window, pace)
        first, last = log.time_s[[0, -1]].tolist()
        self.subject.position = Slider(first, last, lambda: self.subject.clock, self._seek)

    def play(self) -> NoReturn:
        """At the end it pauses, and then starts again."""
        times, pace = self._times, self._pace
        while True:
            if (sought := self._sought) is not None:
                self._sought, self._next = None, sought
                self.subject.rows.clear()
                for row in range(max(sought - KEPT_ROWS, 0), sought):
                    self._show(row)
            self._show(row := self._next)
            self._next += 1
            if is_over := self._next == len(times):
                pace.pause(True)
            seconds = LONGEST_GAP_S if is_over else min(times[row + 1] - times[row], LONGEST_GAP_S)
            pace.wait(seconds, lambda: self._sought is not None)
            if is_over and self._sought is None:
                self._sought = 0

    def _show(self, row: int) -> None:
        self.subject.clock = float(self._times[row])
        self.subject.add(self._rows[row].tolist(), 0.0)

    def _seek(self, time_s: float) -> None:
        self._sought = max(int(self._times.searchsorted(time_s + 1e-9)) - 1, 0)


class Exhibition:
    def __init__(self, pairing: Pairing, title: str, pace: Pace) -> None:
        policy = pairing.policy
        assert policy
        simulation = Simulation(policy, pairing.task, pace)
        self.subject, self.curve = simulation.subject, Curve.of(policy.training)
        self.subject.title = title
        self.subject.stages = heat_maps(simulation.task, policy.stages, visits_of(policy))
        self._episode: Callable[[], None] = Playing(simulation, pace.wait).episode

    def play(self) -> NoReturn:
        while True:
            self._episode()


def visits_of(policy: Policy) -> np.ndarray | None:
    return policy.training.state.get("learner.table.visits")


def _drawing_of(log: Log, robot: Robot) -> Drawing:
    try:
        drawing = robot.drawing_of(log)
        drawing(dict.fromkeys(["time_s", *log.signals], 0.0))
    except (BadInput, KeyError):  # The robot has no drawing, or the log lacks a signal of it.
        return Bars(list(log.signals))
    return drawing
