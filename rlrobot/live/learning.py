"""Shows a trainer's practice. Watching changes nothing that is learned, unless one pokes."""

import math
import threading
import time
from collections.abc import Callable, Generator
from typing import Any

from rlrobot.learning.episodes import Budget, Episodes
from rlrobot.learning.loop import learn
from rlrobot.live.curve import Curve
from rlrobot.live.heat_maps import heat_maps
from rlrobot.live.pace import POLL_S, Pace
from rlrobot.live.simulation import Playing, Simulation
from rlrobot.live.subject import Subject
from rlrobot.training.simulated import InSimulator
from rlrobot.training.trainer import Practice, Trainer

MOST_SHOWN_STEPS_A_SECOND = 400
BATCH_S = 0.05
COPY_EVERY_S = 0.1
COPYING_SHARE, SHARE_AT_FULL_SPEED = 0.25, 0.01  # Of the learner's time, at most.
SHOWN = "The learner's own episodes, exploration and all"
PLAYED = "Learning too fast to watch: its latest table, played in real time"


class Watched:
    """A practice whose episodes go on a curve, and whose table is copied between them."""

    def __init__(self, practice: Practice, trainer: Trainer, subject: Subject) -> None:
        self.practice, self.trainer, self.subject = practice, trainer, subject
        self.curve = Curve.of(trainer.best.training)
        self._copied, self._costs_s = 0.0, (0.0, 0.0)
        self.copy_table()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.practice, name)

    def run(self, budget: Budget) -> Episodes:
        self.curve.add(log := self.practice.run(budget))
        self.copy_table()
        return log

    def copy_table(self) -> None:
        began, trainer = time.thread_time(), self.trainer
        visits = getattr(getattr(trainer.learner, "table", None), "visits", None)
        stages = trainer.task.stages(trainer.discretizer, trainer.learner.action_values().copy())
        self.subject.stages = heat_maps(trainer.task, stages, visits)
        self._costs_s = self._costs_s[1], time.thread_time() - began
        self._copied = time.monotonic()


class WatchedInSimulator(Watched):
    """Slowly, it shows each step. Faster, it learns in compiled batches while the table plays."""

    def __init__(self, practice: InSimulator, pace: Pace) -> None:
        trainer = practice.trainer
        self._simulation = simulation = Simulation(trainer.best, trainer.task, pace)
        super().__init__(practice, trainer, simulation.subject)
        self._pace, self._real_time = pace, Pace(pace.is_watched)
        self._environment = simulation.tapped(practice.environment, self._after_step)
        self._playing = Playing(simulation, self._after_played_step)
        self._is_batching = False

    def rounds(self) -> Generator[tuple[int, int], None, None]:
        over = threading.Event()
        player = threading.Thread(target=self._play, args=(over,), daemon=True)
        player.start()
        try:
            yield from self.practice.rounds()
        finally:
            over.set()
            self._is_batching = False
            player.join()
            self.copy_table()

    def run(self, budget: Budget) -> Episodes:
        pace, trainer, step_s = self._pace, self.trainer, self._simulation.step_s
        steps_a_second = pace.speed / step_s
        self._is_batching = steps_a_second > MOST_SHOWN_STEPS_A_SECOND and not pace.paused
        self.subject.caption = PLAYED if self._is_batching else SHOWN
        if self._is_batching:
            enough = math.ceil(min(budget.enough_steps, steps_a_second * BATCH_S))
            log = self.practice.run(budget._replace(enough_steps=enough))
        else:
            parts = self._environment, trainer.discretizer, trainer.learner
            log = learn(*parts, budget._replace(episodes=1), trainer.task.measures, compiled=False)
        self.curve.add(log)
        if self._is_batching:
            self._after_step(log.steps * step_s, lambda: pace.speed < steps_a_second * step_s / 2)
        return log

    def _after_step(self, seconds: float, is_needless: Callable[[], bool] = lambda: False) -> None:
        share = COPYING_SHARE if self._pace.speed < math.inf else SHARE_AT_FULL_SPEED
        rest_s = max(COPY_EVERY_S, min(self._costs_s) / share)  # One may include compiling.
        if self._pace.is_watched() and time.monotonic() > self._copied + rest_s:
            self.copy_table()
        self._pace.wait(seconds, is_needless)

    def _is_to_play(self) -> bool:
        return self._is_batching and self._pace.is_watched() and not self._pace.paused

    def _after_played_step(self, seconds: float) -> None:
        self._real_time.wait(seconds, lambda: not self._is_to_play())
        self._playing.stop[0] = not self._is_to_play()

    def _play(self, over: threading.Event) -> None:
        while not (self._simulation.shares_a_device or over.wait(POLL_S)):
            if self._is_to_play():
                self._playing.episode()
