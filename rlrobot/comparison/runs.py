"""One run of a sweep: a variant and a seed. It depends on nothing else, wherever it is made."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from rlrobot.control.evaluation import evaluation_of
from rlrobot.control.pairing import Pairing
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, calls_python
from rlrobot.paths import PACKAGE
from rlrobot.policy import Checkpoint, Policy
from rlrobot.registry import GYM_PREFIX
from rlrobot.tasks.custom import CustomTask
from rlrobot.tasks.task import FIT_SUCCESS_RATE, Summary, Task
from rlrobot.training.experiment import Experiment
from rlrobot.training.simulated import InSimulator, with_subtasks_learned
from rlrobot.training.trainer import Trainer
from rlrobot.worlds.objects import NAMESPACE
from rlrobot.worlds.world import World

CLOCKS = ("episodes", "steps")  # What a run's progress is counted in.
OF_EPISODES = (*CLOCKS, "training_steps", "training_reward")  # The first columns of a `History`.
MAX_EPISODE_ROWS = 1_000


@dataclass(frozen=True)
class Run:
    seed: int
    summary: Summary  # Of its policy, on fresh episodes.
    curve: tuple[Checkpoint, ...]
    problem: str = ""  # Why it gave no policy. Such a run counts as one that never succeeds.
    episodes: Floats = field(default_factory=lambda: np.zeros((0, 4)), compare=False, repr=False)

    @property
    def steps(self) -> int:
        return self.curve[-1].steps if self.curve else 0

    @property
    def to_solve(self) -> tuple[float, float]:
        """Steps and falls until a table first passed validation. Infinite if none did.

        Validation is short, and a table may be lost again: so its policy has to pass as well.
        """
        if not self.curve and self.summary["success_rate"] >= FIT_SUCCESS_RATE:
            return 0, 0  # A controller.
        falls = 0
        for point in self.curve if self.summary["success_rate"] >= FIT_SUCCESS_RATE else ():
            falls += point.falls
            if point.success_rate >= FIT_SUCCESS_RATE:
                return point.steps, falls
        return math.inf, math.inf

    @cached_property
    def metrics(self) -> Summary:
        """Its effort, means over its training episodes, and its results on fresh ones."""
        if not self.curve:
            return self.summary
        episodes = sum(point.episodes for point in self.curve)
        totals = {"steps": float(self.steps), "reward": 0.0}
        for point in self.curve:
            errors = {key: at for key, at in point.validation.items() if key.endswith("_error")}
            for key, value in {"reward": point.mean_reward, **errors}.items():
                totals[key] = totals.get(key, 0.0) + value * point.episodes
        return {
            "steps_learned": self.steps,
            "episodes": episodes,
            "falls": sum(point.falls for point in self.curve),
            **dict(zip(("steps_to_solve", "falls_to_solve"), self.to_solve, strict=True)),
            **{f"training_{key}": total / episodes for key, total in totals.items()},
            **self.summary,
        }

    @property
    def curve_metrics(self) -> list[str]:
        return [*OF_EPISODES, "success_rate", *self.curve[0].validation]

    def along(self, metric: str, clock: str) -> tuple[Floats, Floats]:
        """Episodes or steps so far, and a metric there: of each episode, or of each checkpoint."""
        if metric in OF_EPISODES:
            return self.episodes[:, CLOCKS.index(clock)], self.episodes[
                :, OF_EPISODES.index(metric)
            ]
        values = [point.validation.get(metric, math.nan) for point in self.curve]
        if metric == "success_rate":
            values = [point.success_rate for point in self.curve]
        places = np.array([getattr(point, clock) for point in self.curve], dtype=np.float64)
        return places.cumsum() if clock == "episodes" else places, np.array(values)

    def record(self, *, with_episodes: bool = True) -> dict[str, Any]:
        kept = {"seed": self.seed, "summary": self.summary, "problem": self.problem}
        episodes = self.episodes.tolist() if with_episodes else []
        return kept | {"curve": list(map(vars, self.curve)), "episodes": episodes}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Run":
        curve = tuple(Checkpoint(**point) for point in record["curve"])
        episodes = np.reshape(record["episodes"], (-1, len(OF_EPISODES)))
        return cls(record["seed"], record["summary"], curve, record["problem"], episodes)


class Job(NamedTuple):
    variant: int  # Its number in the sweep.
    experiment: Experiment
    seed: int

    def perform(self, keep_going: Callable[[], bool] = lambda: True) -> tuple[Run, Policy | None]:
        """What `train` does for a given number of steps."""
        experiment = self.experiment.with_settings(seed=self.seed)
        if experiment.controller:
            return _judged(experiment), None
        try:
            trainer = Trainer(with_subtasks_learned(experiment, keep_going=keep_going))
            InSimulator(trainer).train(keep_going)
        except BadInput as error:
            return Run(self.seed, {"success_rate": 0.0}, (), str(error)), None
        policy = trainer.judged(trainer.policy())[0]
        training, episodes = policy.training, trainer.history.rows()[:, : len(OF_EPISODES)]
        if trainer.steps >= experiment.effort.steps and len(episodes) > 1:
            episodes = episodes[:-1]  # It was cut short.
        return Run(self.seed, training.summary, training.curve, "", averaged(episodes)), policy


def averaged(rows: Floats, most: int = MAX_EPISODE_ROWS) -> Floats:
    """The means of equal blocks of rows, as small as they can be."""
    size = -(-len(rows) // most) or 1
    return np.asarray(
        rows[: len(rows) // size * size].reshape(-1, size, rows.shape[1]).mean(axis=1)
    )


def _judged(experiment: Experiment) -> Run:
    """A controller meets the episodes that a policy of this seed does, after no steps at all."""
    seed = experiment.settings.seed
    summary = evaluation_of(_pairing(experiment), compiled=experiment.compiled, seed=seed).summary
    return Run(seed, summary, ())


def _pairing(experiment: Experiment) -> Pairing:
    """With the conditions that were chosen, at the controller's own period."""
    task, given = experiment.task, experiment.given
    if isinstance(task, CustomTask):
        return Pairing.of(experiment.controller, task, {})
    settings = type(task.options).model_fields
    conditions = {
        key: given[key] for key in given if key in settings and not task.options.scope_of(key)
    }
    return Pairing.of(experiment.controller, task.name, conditions)


def prepare(experiment: Experiment, *, compiling: bool) -> bool:
    """Refuse now what no run could use. Return whether a run is nearly all machine code."""
    if experiment.controller:
        return experiment.compiled and not calls_python(_pairing(experiment).law())
    task = with_subtasks_learned(experiment.with_settings(steps=1)).task
    simulation = InSimulator(Trainer(replace(experiment, task=task)))
    if compiling:
        simulation.compile()
    return simulation.is_machine_code


def described(experiment: Experiment) -> dict[str, Any]:
    """Every setting but the seed. Rigs and worlds are there in full, not by their files' names."""
    return {
        "task": experiment.task.name,
        **experiment.settings.model_dump(mode="json", by_alias=True, exclude={"seed"}),
        **experiment.task.options.model_dump(mode="json"),
    }


def identity(experiment: Experiment) -> str | None:
    """A name for all that decides a run's result. None if a user's own code has a part."""
    task = experiment.task
    is_ours = type(task).__module__.startswith("rlrobot.") and not isinstance(task, CustomTask)
    is_ours &= ":" not in experiment.settings.algo and not experiment.controller
    if not is_ours or is_registered_here(task):
        return None
    gym = (version("gymnasium"), repr(spec)) if (spec := _gym_spec(task)) else None
    text = json.dumps(
        [source_digest(), gym, experiment.effort, described(experiment)], sort_keys=True
    )
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def fingerprints(experiment: Experiment, runs: Iterable[Run]) -> list[str]:
    """A name for each run, by its settings and its results, whatever code gave them."""
    settings = json.dumps(described(experiment), sort_keys=True).encode()
    start = hashlib.sha256(settings).digest()
    records = (json.dumps(run.record(with_episodes=False), sort_keys=True).encode() for run in runs)
    return [hashlib.sha256(start + record).hexdigest()[:16] for record in records]


def predicts(task: Task[Any]) -> bool:
    """Whether its learners estimate a fixed policy's values, and so have no part in success."""
    return isinstance(task, World) and task.options.policy is not None


def is_registered_here(task: Task[Any]) -> bool:
    """Whether it is a Gymnasium environment that another process may know nothing of."""
    spec = _gym_spec(task)
    is_object = task.name.startswith(GYM_PREFIX + NAMESPACE)
    return is_object or (bool(spec) and not str(spec.entry_point).startswith("gymnasium."))


def _gym_spec(task: Any) -> Any:
    return task.env.spec if task.name.startswith(GYM_PREFIX) else None


@cache
def source_digest() -> str:
    """Tells this rlrobot from any other, whatever its version number."""
    paths = sorted(PACKAGE.rglob("*.py"), key=lambda path: path.parts)
    source = "".join(path.read_text(encoding="utf-8") for path in paths)
    return hashlib.sha256(source.encode()).hexdigest()
