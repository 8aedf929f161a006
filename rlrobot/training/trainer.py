"""One learner on one task. It learns in rounds, and keeps the best table of any round."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rlrobot.control.evaluation import Evaluation, evaluation_of
from rlrobot.control.pairing import Pairing
from rlrobot.errors import BadInput
from rlrobot.kernels import cache_padded
from rlrobot.learning.episodes import EPISODES_A_CALL, UNLIMITED, Budget, Episodes
from rlrobot.learning.learners import make_learner
from rlrobot.learning.loop import learning
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment
from rlrobot.learning.state import restore_state, saved_state
from rlrobot.monitor import Monitor
from rlrobot.policy import Checkpoint, Effort, Policy, Training
from rlrobot.tasks.environment import RobotEnvironment
from rlrobot.tasks.task import Summary
from rlrobot.training.experiment import Experiment
from rlrobot.training.history import History

LEARNER = "learner."  # Begins the names of its arrays in a policy's state.


class Review(NamedTuple):
    success_rate: float
    rank: tuple[float, ...] = ()  # Higher is better. Of equal tables, the later is kept.
    others: Summary | None = None  # Any further results.


class Practice(Protocol):
    """Where a trainer's episodes come from, and how its tables are judged."""

    steps_a_call: int

    def rounds(self) -> Generator[tuple[int, int], None, None]:
        """For each round, the trainer's steps and episodes by which it is over."""

    def run(self, budget: Budget) -> Episodes: ...

    def review(self, policy: Policy) -> Review: ...


class Trainer:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, resumed = experiment, experiment.resumed
        self.task, self.settings = task, settings = experiment.task, experiment.settings
        self.discretizer = task.discretizer(settings)
        kept = resumed and resumed.stages[task.own_stage].discretizer
        if kept and type(kept) is type(self.discretizer):  # It outlasts a change of rig.
            self.discretizer = kept
        shape = self.discretizer.size, len(task.actions)
        self.learner = make_learner(settings, *shape, task.rest, experiment.learner)
        stored = settings.model_dump(mode="json", by_alias=True)
        stored |= {"own_parts": task.own_parts} if task.own_parts else {}
        self.best = Policy(
            task_name=task.name,
            options=task.options.model_dump(mode="json"),
            sensors=task.sensors,
            period_s=task.period_s,
            observer=resumed.observer if resumed else task.observer(),
            stages=resumed.stages if resumed else self._stages(),
            training=replace(resumed.training, settings=stored) if resumed else Training(stored),
            own_task=task if task.own_parts else None,
        )
        self.curve = list(self.best.training.curve)
        earlier = sum(point.episodes for point in self.curve), self.best.training.steps
        self.history = History(task.measures, *earlier)
        self.steps = self.episodes = self.falls = 0  # These leave out a resumed policy's.
        self.learn_seconds = 0.0
        self.same_seed = not resumed or resumed.training.settings.get("seed") == settings.seed
        state = self.best.training.state
        self.state = {name: state[name] for name in state if not name.startswith(LEARNER)}
        if resumed:
            own = {name.removeprefix(LEARNER): state[name] for name in state.keys() - self.state}
            restore_state(self.learner, own, same_seed=self.same_seed)

    def train(self, practice: Practice, keep_going: Callable[[], bool] = lambda: True) -> None:
        """Learn for the experiment's effort. `keep_going` is asked a few times a second."""
        most_steps = self.experiment.effort.steps
        best_rank = practice.review(self.best).rank if self.experiment.resumed else ()
        with closing(practice.rounds()) as rounds:
            for steps, episodes in rounds:
                totals = np.zeros(4)
                while (going := keep_going()) and self.steps < steps and self.episodes < episodes:
                    enough = min(steps - self.steps, practice.steps_a_call)
                    count = min(enough, EPISODES_A_CALL, episodes - self.episodes)
                    totals += self._run(practice, Budget(count, enough, most_steps - self.steps))
                if totals[0]:
                    best_rank = self._checkpoint(practice, best_rank, *totals.tolist())
                if not going:
                    return

    def learn(self, environment: Environment, budget: Budget) -> Episodes:
        return self.learning(environment)(budget)

    def learning(self, environment: Environment) -> Callable[[Budget], Episodes]:
        parts = environment, self.discretizer, self.learner
        return learning(*parts, self.task.measures, compiled=self.experiment.compiled)

    def observing(self, environment: Environment) -> Environment:
        """`environment` through the policy's observer, which outlasts a change of rig."""
        if not isinstance(environment, RobotEnvironment):
            return environment
        return environment._replace(observer=cache_padded(self.best.observer))

    def policy(self, **training: Any) -> Policy:
        """The best table so far, with what it takes to go on from the latest."""
        own = {LEARNER + name: array for name, array in saved_state(self.learner).items()}
        state: dict[str, NDArray[Any]] = {
            name: array.copy() for name, array in (own | self.state).items()
        }
        values: Any = {"curve": tuple(self.curve), "state": state, "unfinished": self._left()}
        origin = replace(self.best.training, summary={}, **values | training)
        return replace(self.best, training=origin)

    def judged(self, policy: Policy, monitor: Monitor | None = None) -> tuple[Policy, Evaluation]:
        """`policy` with its results on fresh episodes."""
        compiled, seed = self.experiment.compiled, self.settings.seed
        trial = evaluation_of(
            Pairing(policy, self.task), compiled=compiled, monitor=monitor, seed=seed
        )
        return replace(policy, training=replace(policy.training, summary=trial.summary)), trial

    def _left(self) -> Effort | None:
        steps, episodes = self.experiment.effort
        left = steps - self.steps, episodes and episodes - self.episodes
        return None if 0 in left else Effort(*left)

    def _run(self, practice: Practice, budget: Budget) -> tuple[float, ...]:
        started = time.perf_counter()
        log = practice.run(budget)
        self.learn_seconds += time.perf_counter() - started
        self.history.add(log)
        totals = log.steps, len(log), log.falls, float(log["reward"].sum())
        self.steps += totals[0]
        self.episodes += totals[1]
        self.falls += totals[2]
        return totals

    def _checkpoint(
        self,
        practice: Practice,
        best_rank: tuple[float, ...],
        steps: float,
        episodes: float,
        falls: float,
        reward: float,
    ) -> tuple[float, ...]:
        latest = replace(self.best, stages=self._stages())
        if not np.isfinite(latest.stages[self.task.own_stage].weights).all():
            raise BadInput("Learning diverged: the values are no longer numbers. Lower alpha.")
        success_rate, rank, others = practice.review(latest)
        total = (self.curve[-1].steps if self.curve else 0) + int(steps)
        results = steps / episodes, reward / episodes, success_rate, others or {}
        self.curve.append(Checkpoint(total, int(episodes), int(falls), *results))
        if rank >= best_rank:
            self.best, best_rank = latest, rank
        return best_rank

    def _stages(self) -> tuple[Stage, ...]:
        return self.task.stages(self.discretizer, self.learner.action_values().copy())


def most_episodes(effort: Effort) -> int:
    return effort.episodes or UNLIMITED
