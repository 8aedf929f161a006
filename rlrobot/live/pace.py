"""Holds a simulation to the speed that the page asks for. A real robot is never paced."""

import math
import time
from collections.abc import Callable

from rlrobot.monitor import is_interrupted

SLOWEST = 0.05
POLL_S = 0.02
CATCH_UP_S = 0.1  # Lateness beyond this is forgiven, and not made up in a rush.
RAMP_AFTER_S, DOUBLING_S, RAMP_TOP = 5.0, 2.0, 1e6


class Pace:
    """Speeds are multiples of real time, up to infinity."""

    def __init__(
        self, is_watched: Callable[[], bool], is_for_learning: bool = False, ramps: bool = False
    ) -> None:
        """One that `ramps` gathers speed until a speed is chosen, so that long runs end."""
        self.is_watched, self.is_for_learning, self.ramps = is_watched, is_for_learning, ramps
        self._chosen, self._doubling_s = 1.0, DOUBLING_S
        self._paused = self._may_step = False
        self._owed_s = self._watched_s = 0.0  # In the robot's time, and in the viewer's.
        self._then = time.perf_counter()

    @property
    def speed(self) -> float:
        if not self.is_watched():
            return math.inf if self.is_for_learning else 1.0
        if not self.ramps:
            return self._chosen
        doublings = max(self._watched_s - RAMP_AFTER_S, 0.0) / self._doubling_s
        return 2**doublings if doublings < math.log2(RAMP_TOP) else math.inf

    @property
    def paused(self) -> bool:
        """Nothing stays paused for a page that has gone."""
        return self._paused and self.is_watched()

    def ramp_again(self) -> None:
        """For a further table, and more briskly."""
        self._watched_s, self._doubling_s = RAMP_AFTER_S, DOUBLING_S / 3

    def choose(self, speed: float) -> None:
        self._chosen, self.ramps = max(speed, SLOWEST), False

    def pause(self, paused: bool) -> None:
        self._paused, self._may_step = paused, False

    def step(self) -> None:
        self._paused, self._may_step = True, self._paused

    def wait(self, seconds: float, is_needless: Callable[[], bool] = lambda: False) -> None:
        """Return once these `seconds` of the robot's are due to have passed."""
        self._owed_s += seconds
        while not (is_interrupted() or is_needless()):
            then, self._then = self._then, time.perf_counter()
            if self.paused:
                if self._may_step:
                    self._may_step = False
                    break
                time.sleep(POLL_S)
                continue
            passed_s, speed = self._then - then, self.speed
            self._watched_s += passed_s * self.is_watched()
            if speed == math.inf:
                break
            self._owed_s = max(self._owed_s - passed_s * speed, -CATCH_UP_S * speed)
            if self._owed_s <= 0:
                return
            time.sleep(min(self._owed_s / speed, POLL_S))
        self._owed_s = 0.0
