"""Practice on a device: an episode, a replay and a save, until the task is solved.

Everything that is learned comes from the device's readings.
"""

import threading
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, cast

import numpy as np

from rlrobot.control.operation import Operation, WatchedPlant, open_device
from rlrobot.control.trace import Trace
from rlrobot.devices.protocol import Device
from rlrobot.errors import DeviceFault
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.episodes import STEPS, UNLIMITED, Budget, Episodes
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.replay import STORED_AS, Experience
from rlrobot.learning.state import learns_a_model
from rlrobot.monitor import Monitor, deferred_interrupt
from rlrobot.policy import Policy
from rlrobot.robot import Connection
from rlrobot.tasks.task import RobotTask
from rlrobot.training.reset_policy import ResetPolicy
from rlrobot.training.trainer import Review, Trainer, most_episodes

ADVICE = "It will fail before it learns. Clear the space that it sweeps."


class OnDevice:
    steps_a_call = UNLIMITED

    def __init__(
        self,
        trainer: Trainer,
        helper: Policy | None,
        save: Callable[[Policy], None],
        monitor: Monitor,
    ) -> None:
        task, experiment = trainer.task, trainer.experiment
        assert isinstance(task, RobotTask)
        self.trainer, self.monitor, self._save = trainer, monitor, save
        self.task: RobotTask[Any] = task
        self._reset_policy = helper and ResetPolicy(helper, task)
        best = experiment.resumed and experiment.resumed.stages[task.own_stage]
        if best and best.discretizer is trainer.discretizer:
            # A simulator's run keeps its best table apart from its latest.
            weights = task.rest.unfavoured_in(best.weights) if task.rest else best.weights
            trainer.learner.action_values()[...] = weights
        self._experience = Experience(len(task.spans()), len(task.actions), trainer.state)
        self.operation = Operation(
            monitor, task.device_trial.seconds, trace=Trace(task, trainer.best)
        )
        self.driven_seconds = 0.0  # Under the learner's control.
        self._successes = 0  # In a row.
        self._physical = trainer.best.training.physical

    @property
    def solved(self) -> bool:
        return self._successes >= self.task.device_trial.episodes

    def train(self, port: str, yes: bool) -> None:
        """Until it is solved, or its effort, a fault or Ctrl-C end it. The motors are then off."""
        with self.monitor.compiling():  # Before anything moves.
            self._replay(passes=0)
            self.trainer.learn(cast(Environment, None), Budget(0))

        def drive(plant: WatchedPlant) -> None:
            device, trainer = plant.device, self.trainer
            self._physical |= device.is_physical
            if device.is_seeded and not device.is_physical:
                device.reset(trainer.settings.seed + trainer.best.training.steps)
            self._plant = plant
            self._environment = plant.traced(trainer.observing(self.task.on_device(plant)))
            trainer.train(self.monitor.watching(self))

        self.operation.run(lambda: self._connect(port), drive, yes, ADVICE)

    def policy(self) -> Policy:
        self.trainer.state[STORED_AS] = self._experience.rows()
        return self.trainer.policy(on_hardware=True, physical=self._physical, unfinished=None)

    def rounds(self) -> Generator[tuple[int, int], None, None]:
        trainer, effort = self.trainer, self.trainer.experiment.effort
        for episode in count(1):
            if self.solved or trainer.steps >= effort.steps or episode > most_episodes(effort):
                return
            first = self._begin()
            # From here to the save, Ctrl-C is heard only between two steps.
            with deferred_interrupt() as interrupted:
                environment = self.task.rewarded(self._environment)
                self._episode = _Episode(environment, first, self._experience, interrupted)
                yield effort.steps, episode
                if trainer.steps:
                    self._save(self.policy())
            if self._episode.fault:
                raise self._episode.fault
            if interrupted.is_set():
                raise KeyboardInterrupt

    def run(self, budget: Budget) -> Episodes:
        began_s = self.operation.episode_s
        log = self.trainer.learn(self._episode, budget)
        log.rows[:, STEPS] -= bool(self._episode.fault)
        seconds = self.operation.episode_s - began_s
        self.driven_seconds = round(self.driven_seconds + seconds, 6)
        succeeded = bool(log["success"][0])
        self._successes = self._successes + 1 if succeeded else 0
        ending = "succeeded in" if succeeded else "failed after" if log.falls else "stopped at"
        self.monitor.note(f"Episode {self.trainer.episodes + 1}: {ending} {seconds:.1f} s.")
        # The table that solved it is kept as it is, and a model must count each step only once.
        if not (self.solved or learns_a_model(self.trainer.learner)):
            self._replay()
        return log

    def review(self, policy: Policy) -> Review:
        """The latest table is kept, and the last episode is all that is known of it."""
        return Review(float(self._successes > 0))

    def _connect(self, port: str) -> Device:
        task, commands = self.task, self.task.actions
        if self._reset_policy:
            task = self._reset_policy.task
            commands = np.vstack([commands, self._reset_policy.commands])
        return open_device(task, Connection(port, self.monitor, commands))

    def _begin(self) -> Numbers:
        if self._reset_policy:
            return self._reset_policy.begin(self._plant, self._environment)
        return self._environment.reset()

    def _replay(self, passes: int | None = None) -> None:
        trainer, settings = self.trainer, self.trainer.experiment.replay
        assert settings
        symmetry = self.task.symmetry() if settings.mirror else None
        passes = settings.replay if passes is None else passes
        parts = trainer.discretizer, trainer.learner
        self._experience.replay(*parts, passes, symmetry, trainer.settings.seed)


@dataclass
class _Episode:
    """An environment that is already at its start. Every step is remembered for replay.

    A fault or Ctrl-C cuts the episode short like a time limit, so that what came before is kept.
    """

    environment: Environment
    observation: Numbers
    experience: Experience
    interrupted: threading.Event
    fault: DeviceFault | None = field(default=None, init=False)
    is_cut: bool = field(default=False, init=False)

    def reset(self) -> Numbers:
        self.experience.begin(self.observation)
        return self.observation

    def step(self, action: int) -> Outcome:
        try:
            outcome = self.environment.step(action)
        except DeviceFault as fault:
            self.fault, self.is_cut = fault, True
            return Outcome(self.observation, 0.0, False, True, False)
        self.experience.add(action, outcome)
        self.is_cut = self.interrupted.is_set() and not (outcome.terminated or outcome.truncated)
        return outcome._replace(truncated=True) if self.is_cut else outcome

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return self.environment.conclude(last, measures) and not self.is_cut
