"""One learner on one simulator: it learns in rounds, and keeps the best table of any round."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import arrays_of, is_kernel
from rlrobot.learning.learners import make_learner
from rlrobot.learning.loop import UNLIMITED, Budget, Episodes, run
from rlrobot.learning.piecewise import CompiledDiscretizer, CompiledLearner
from rlrobot.learning.player import Stage
from rlrobot.policy import Checkpoint, Effort, Policy, Training
from rlrobot.randomness import RandomGenerator, Use
from rlrobot.tasks.task import Summary
from rlrobot.workflows.evaluate import EPISODES_BETWEEN_REPORTS, judge
from rlrobot.training.experiment import Experiment

ROUNDS = 10
STEPS_BETWEEN_REPORTS = 100_000
UNCOMPILED_STEPS = 50_000
UNCOMPILED_S = 4.0  # Of CPU: about what compiling takes.
SCRATCH = (".eligibility.", ".episode.")  # Parts that hold nothing between episodes.


class Session:
    # Small tasks learn uncompiled, with equal results, until the process has spent this on them.
    _uncompiled_s = 0.0

    def __init__(
        self, experiment: Experiment, resumed: Policy | None = None, *, eager: bool = False
    ) -> None:
        """If `eager`, it compiles at once, however small its task."""
        self.task, self.settings = task, settings = experiment.task, experiment.settings
        self.discretizer = task.discretizer(settings)
        if resumed and not task.subtasks():
            self.discretizer = resumed.stages[0].discretizer
        self.learner = make_learner(settings, self.discretizer.size, len(task.actions))
        self.generator = RandomGenerator.seeded(settings.seed)
        self.best = Policy(
            task_name=task.name,
            options=task.options.model_dump(mode="json"),
            sensors=task.sensors,
            period_s=task.period_s,
            observer=resumed.observer if resumed else task.observer(),
            stages=resumed.stages if resumed else self._stages(),
            training=Training(settings.model_dump(mode="json", by_alias=True)),
        )
        self.environment = self.best.fitted(task.training(self.generator))
        self.curve = list(resumed.training.curve) if resumed else []
        self.steps = self.curve[-1].steps if self.curve else 0
        self.episodes = 0  # Unlike `steps`, it leaves out those of a resumed policy.
        self.learn_seconds = 0.0
        self._eager, self._fused = eager, False
        self._parts: tuple[Any, Any] | None = None  # Compiled, where the environment is not.
        self._origin = resumed.training if resumed else self.best.training
        self.effort = experiment.effort
        self._unfinished: Effort | None = None
        self._best_rank: tuple[float, ...] = ()
        if resumed:
            self._restore(resumed.training)
            self._best_rank = task.rank(self._validate(self.best))

    def compile(self) -> None:
        """Do now what the first round would otherwise have to."""
        self._fuse_when_due()
        judge(self.best, self.task, self.task.validating(RandomGenerator.seeded(0), 1e-9), episodes=1)

    def learn(self, steps: int, keep_going: Callable[[], bool] = lambda: True) -> None:
        """Learn for exactly `steps`, or until the settings' `episodes` are over.

        `keep_going` is asked a few times a second.
        """
        effort = self.effort
        episodes = effort.episodes or UNLIMITED
        start, end = self.steps, self.steps + steps
        for round_ in range(1, ROUNDS + 1):
            until = start + steps * round_ // ROUNDS
            last = episodes * round_ // ROUNDS if effort.episodes else episodes
            totals = np.zeros(4)
            while (going := keep_going()) and self.steps < until and self.episodes < last:
                totals += self._learn_briefly(until, end, last - self.episodes)
            if totals.any():
                self._checkpoint(*totals)
            if not going:
                left = end - self.steps, effort.episodes and episodes - self.episodes
                self._unfinished = None if 0 in left else Effort(*left)
                return

    def policy(self) -> Policy:
        """The best table so far, with what it takes to go on from the latest."""
        state = {name: array.copy() for name, array in self._state().items()}
        training = replace(
            self.best.training,
            curve=tuple(self.curve),
            state=state,
            on_hardware=self._origin.on_hardware,
            physical=self._origin.physical,
            unfinished=self._unfinished,
        )
        return replace(self.best, training=training)

    def _run(self, budget: Budget) -> Episodes:
        discretizer, learner = self._parts or (self.discretizer, self.learner)
        return run(
            self.environment, discretizer, learner, budget, self.task.measures, fused=self._fused
        )

    def _fuse_when_due(self) -> None:
        if self._fused:
            return
        whole = is_kernel(self.environment)
        short = self.settings.episodes or self.settings.steps <= UNCOMPILED_STEPS
        waits = short and (self.task.is_small or not whole) and self._uncompiled_s < UNCOMPILED_S
        if waits and not self._eager:
            return
        self._fused = True
        if whole:
            self._run(Budget(0))
        else:
            discretizer = self.discretizer
            self._parts = (
                CompiledDiscretizer(discretizer),
                CompiledLearner(self.learner, discretizer),
            )

    def _learn_briefly(self, until: int, end: int, episodes: int) -> tuple[float, ...]:
        self._fuse_when_due()
        slowness = 1 if self._fused and not self._parts else 100
        enough = min(until - self.steps, STEPS_BETWEEN_REPORTS // slowness)
        budget = Budget(min(enough, EPISODES_BETWEEN_REPORTS, episodes), enough, end - self.steps)
        started, worked = time.perf_counter(), time.thread_time()
        log = self._run(budget)
        self.learn_seconds += time.perf_counter() - started
        if not self._fused:
            Session._uncompiled_s += time.thread_time() - worked
        self.steps += log.steps
        self.episodes += len(log)
        falls = (log["terminated"] > log["success"]).sum()
        return log.steps, len(log), falls, log["reward"].sum()

    def _checkpoint(self, steps: float, episodes: float, falls: float, reward: float) -> None:
        latest = replace(self.best, stages=self._stages())
        if not np.isfinite(latest.stages[0].weights).all():
            raise BadInput("Learning diverged: the values are no longer numbers. Lower alpha.")
        summary = self._validate(latest)
        if (rank := self.task.rank(summary)) >= self._best_rank:
            self.best, self._best_rank = latest, rank
        means = float(steps / episodes), float(reward / episodes)
        self.curve.append(
            Checkpoint(self.steps, int(episodes), int(falls), *means, summary["success_rate"])
        )

    def _validate(self, policy: Policy) -> Summary:
        """Every table meets the same episodes."""
        episodes, seconds = self.task.validation
        generator = RandomGenerator.seeded(self.settings.seed, Use.VALIDATION)
        environment = self.task.validating(generator, seconds)
        return self.task.summarize(judge(policy, self.task, environment, episodes))

    def _stages(self) -> tuple[Stage, ...]:
        return self.task.stages(self.discretizer, self.learner.action_values().copy())

    def _state(self) -> dict[str, np.ndarray]:
        """All that lasts from one episode to the next."""
        arrays = arrays_of(self.learner, "learner") | arrays_of(self.generator, "device.stream")
        return {
            name: array
            for name, array in arrays.items()
            if not any(part in name for part in SCRATCH)
        }

    def _restore(self, training: Training) -> None:
        same_seed = training.settings.get("seed") == self.settings.seed
        restored = False
        for name, array in self._state().items():
            stored = training.state.get(name)
            if stored is None or (name.endswith("stream.words") and not same_seed):
                continue
            if (stored.shape, stored.dtype) != (array.shape, array.dtype):
                raise BadInput(f"Cannot resume: the stored {name} does not fit these settings.")
            array[...] = stored
            restored |= not name.endswith("stream.words")
        if (counts := getattr(self.learner, "counts", None)) and not counts.is_sound():
            raise BadInput("Cannot resume: the stored model is damaged. Train anew.")
        if not restored:
            raise BadInput(
                f"Cannot resume with {self.settings.algo}: the policy holds nothing that it "
                "could go on from. Train anew without --resume."
            )
