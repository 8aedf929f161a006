"""One learner on the cart itself: an episode, a replay and a save, until it balances.

Everything that it learns comes from the device's readings.
"""

import copy
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from rlrobot.devices.protocol import Device
from rlrobot.devices.simulated import DevicePlant, SimulatedDevice
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.files.policies import save_policy
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.loop import UNLIMITED, Budget, run
from rlrobot.learning.protocol import Learner, Outcome, Transition
from rlrobot.learning.replay import Experience
from rlrobot.paths import keep_copy
from rlrobot.policy import Checkpoint, Policy
from rlrobot.robots.pendulum.balance import Balance
from rlrobot.tasks.environment import RobotEnvironment
from rlrobot.training.experiment import Experiment
from rlrobot.workflows.lifter import Lifter
from rlrobot.monitor import Monitor, deferred_interrupt
from rlrobot.control.realtime import short_garbage_collections
from rlrobot.workflows.session import Session

SOLVED_S = 60.0


class CartSession:
    def __init__(
        self,
        experiment: Experiment,
        resumed: Policy | None,
        helper: Policy | None,
        path: Path | None,
        force: bool,
        monitor: Monitor,
    ) -> None:
        if not isinstance(task := experiment.task, Balance):
            raise BadInput(
                f"Only balance can be learned on a device, not '{task.name}'. Leave out --port."
            )
        replaying = experiment.replay
        assert replaying
        self.task, self.replaying, self.path, self.monitor = task, replaying, path, monitor
        self.backup: Path | None = None
        self._keeps_copy = not force
        self._physical = bool(resumed and resumed.training.physical)
        self._lifter = Lifter(helper, task) if helper else None
        self.max_steps, self.max_episodes = (
            experiment.effort.steps,
            experiment.effort.episodes or UNLIMITED,
        )
        self.settings = experiment.settings
        self._session = Session(experiment, resumed)
        self.discretizer, self.learner = self._session.discretizer, self._session.learner
        if resumed:  # A simulator's run keeps its best table apart from its latest.
            self.learner.action_values()[...] = resumed.stages[-1].weights
        state = resumed.training.state if resumed else {}
        self.experience = Experience(len(task.features), len(task.actions), state)
        self.curve = list(self._session.curve)
        self.steps = self.episodes = self.falls = 0
        self.driven_seconds = self.learn_seconds = 0.0
        self.solved = self.interrupted = False
        self.fault: str | None = None

    def learn(self, port: str, yes: bool) -> None:
        """Until it has balanced, or its steps, a fault or Ctrl-C end it. The motor is then off."""
        with self.monitor.compiling():  # Before anything moves.
            learner = self._compile()
        try:
            driver = self._lifter.task if self._lifter else self.task
            with driver.device(port, self.monitor.instruct) as device:
                self._physical |= device.is_physical
                if device.is_physical and not yes:
                    self.monitor.confirm(
                        "The cart is about to move, and its pole will fall. "
                        "Clear the space that they sweep."
                    )
                environment = self._environment(device)
                while not (self.solved or self.interrupted or self._is_spent()):
                    self._episode(device, environment, learner)
        except DeviceFault as fault:
            self.fault = str(fault)
        except KeyboardInterrupt:
            if not self.steps:
                raise
            self.interrupted = True

    def bring_to_start(self, environment: RobotEnvironment) -> Numbers:
        """Have a hand or the helper lift the pole. Return the first observation."""
        if not self._lifter:
            return environment.reset()
        with short_garbage_collections():
            return self._lifter.lift(environment)

    def policy(self) -> Policy:
        """The latest table, with what it takes to go on."""
        policy = self._session.policy()
        stage = policy.stages[-1]._replace(weights=self.learner.action_values().copy())
        state = {**policy.training.state, **self.experience.state()}
        training = replace(
            policy.training,
            curve=tuple(self.curve),
            state=state,
            on_hardware=True,
            physical=self._physical,
        )
        return replace(policy, stages=(stage,), training=training)

    def _is_spent(self) -> bool:
        return self.steps >= self.max_steps or self.episodes >= self.max_episodes

    def _compile(self) -> Learner:
        self._replay(passes=0)
        room = np.zeros(self.discretizer.active, dtype=np.int64)
        cells = self.discretizer.cells((0.0,) * len(self.task.features), room)
        return cast(Learner, _CompiledLearner(self.learner, cells))

    def _environment(self, device: Device) -> RobotEnvironment:
        if isinstance(device, SimulatedDevice):
            device.reset(seed=self.settings.seed + self._session.steps)
        seconds = math.ceil(round(SOLVED_S / self.task.period_s, 6)) * self.task.period_s
        environment = self.task.environment(DevicePlant(device), seconds)
        return cast(RobotEnvironment, self._session.best.fitted(environment))

    def _episode(self, device: Device, environment: RobotEnvironment, learner: Learner) -> None:
        first = self.bring_to_start(environment)
        # From here to the save, Ctrl-C is heard only between two steps.
        with deferred_interrupt() as interrupted:
            episode = _Episode(environment, first, self.experience, interrupted, self._report)
            budget = Budget(episodes=1, max_steps=self.max_steps - self.steps)
            started = time.perf_counter()
            try:
                with short_garbage_collections():
                    run(episode, self.discretizer, learner, budget, self.task.measures)
            finally:
                device.stop()
                if episode.steps:
                    self._keep(episode, started)
        self.interrupted = interrupted.is_set()

    def _keep(self, episode: "_Episode", started: float) -> None:
        """Account for an episode, however it ended; learn more from the past; and save."""
        self.learner.end_episode()
        seconds = episode.ticks * self.task.period_s
        self.steps += episode.steps
        self.episodes += 1
        self.falls += episode.fell
        self.driven_seconds = round(self.driven_seconds + seconds, 6)
        self.solved = episode.lasted
        total = self._session.steps + self.steps
        fell, lasted = int(episode.fell), float(episode.lasted)
        self.curve.append(Checkpoint(total, 1, fell, episode.steps, episode.reward, lasted))
        # The table that balanced is kept as it is, and a model must count each step only once.
        if not (self.solved or hasattr(self.learner, "counts")):
            self._replay(self.replaying.replay)
        self.learn_seconds += time.perf_counter() - started
        if not np.isfinite(self.learner.action_values()).all():
            raise BadInput("Learning diverged: the values are no longer numbers. Lower alpha.")
        if self.path:
            if self._keeps_copy and self.episodes == 1:
                self.backup = keep_copy(self.path)
            save_policy(self.policy(), self.path)
        ending = "balanced for" if self.solved else "fell after" if episode.fell else "stopped at"
        self.monitor.note(f"Episode {self.episodes}: {ending} {seconds:.1f} s.")

    def _replay(self, passes: int) -> None:
        self.experience.replay(
            self.discretizer, self.learner, passes, self.replaying.mirror, self.settings.seed
        )

    def _report(self, ticks: int) -> None:
        status = f"balancing, episode {self.episodes + 1}"
        self.monitor.progress(ticks * self.task.period_s, SOLVED_S, status)


def is_physical(port: str) -> bool:
    return port.lower() != "sim" and not port.lower().startswith("emu:")


@dataclass
class _Episode:
    """What the loop drives: an environment already at its start, with every step remembered."""

    environment: RobotEnvironment
    first: Numbers
    experience: Experience
    interrupted: threading.Event
    report: Callable[[int], None]
    steps: int = 0
    reward: float = 0.0
    fell: bool = False
    lasted: bool = False

    @property
    def ticks(self) -> int:
        return int(self.environment.elapsed_ticks[0])

    def reset(self) -> Numbers:
        self.experience.begin(self.first)
        return self.first

    def step(self, action: int) -> Outcome:
        if self.interrupted.is_set():
            raise KeyboardInterrupt
        outcome = self.environment.step(action)
        self.experience.add(action, outcome)
        self.steps += 1
        self.reward += outcome.reward
        self.fell, self.lasted = bool(outcome.terminated), bool(outcome.truncated)
        self.report(self.ticks)
        return outcome

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return self.environment.conclude(last, measures)


class _CompiledLearner:
    """Each command waits for the learner, so whatever grows with its traces is compiled now."""

    def __init__(self, learner: Learner, cells: Cells) -> None:
        from rlrobot.learning.compiler import compiled

        update, end_episode = compiled(type(learner).update), compiled(type(learner).end_episode)
        spare = copy.deepcopy(learner)
        update(spare, Transition(cells, 0, 0.0, cells, 0, False))
        end_episode(spare)
        self.act = learner.act
        self.update, self.end_episode = partial(update, learner), partial(end_episode, learner)
