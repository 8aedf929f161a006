"""Practice in a task's simulator: rounds, each judged on the same validation episodes."""

from collections.abc import Callable, Generator
from dataclasses import replace

from rlrobot.control.evaluation import judge
from rlrobot.kernels import calls_python, is_kernel
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.episodes import STEPS_A_CALL, UNCOMPILED_STEPS_A_CALL, Budget, Episodes
from rlrobot.learning.own import for_the_loop
from rlrobot.learning.player import Stage
from rlrobot.monitor import Monitor
from rlrobot.policy import Policy
from rlrobot.randomness import RandomGenerator, Use
from rlrobot.tasks.task import Summary, Trial
from rlrobot.training.experiment import Experiment
from rlrobot.training.trainer import Review, Trainer, most_episodes
from rlrobot.worlds.world import World

# The thousandths of a run after which its table is validated: on a log scale while learning is
# fast, and then at each tenth, which gives enough late tables to keep the best of.
ROUNDS = (1, 3, 10, 30, *range(100, 1001, 100))
GENERATOR = "device.generator.words"  # Its name in a policy's state.


class InSimulator:
    def __init__(self, trainer: Trainer) -> None:
        self.trainer, self.task = trainer, trainer.task
        generator = RandomGenerator.seeded(trainer.settings.seed)
        self.environment = self.task.rewarded(trainer.observing(self.task.training(generator)))
        stored = trainer.state.get(GENERATOR)
        if trainer.same_seed and stored is not None and stored.shape == generator.words.shape:
            generator.words[...] = stored
        trainer.state[GENERATOR] = generator.words
        self.is_machine_code = trainer.experiment.compiled and is_kernel(self.environment)
        learner = for_the_loop(trainer.learner, trainer.experiment.compiled)
        self.is_machine_code &= not calls_python((self.environment, learner))
        self.steps_a_call = STEPS_A_CALL if self.is_machine_code else UNCOMPILED_STEPS_A_CALL
        self._learn: Callable[[Budget], Episodes] | None = None
        self._latest: tuple[bytes, Summary] | None = None

    def compile(self) -> None:
        """Do now what the first round would otherwise have to."""
        self.run(Budget(0))
        self._validate(self.trainer.best, Trial(1, 1e-9))

    def train(self, keep_going: Callable[[], bool] = lambda: True) -> None:
        self.trainer.train(self, keep_going)

    def rounds(self) -> Generator[tuple[int, int], None, None]:
        """Counted back from the end, so that a resumed run has the rounds of an unbroken one."""
        effort, resumed = self.trainer.experiment.effort, self.trainer.experiment.resumed
        whole = (
            self.trainer.settings if resumed and effort == resumed.training.unfinished else effort
        )
        for done in ROUNDS:
            steps_left, episodes_left = (
                total - total * done // 1000 for total in (whole.steps, whole.episodes or 0)
            )
            yield effort.steps - steps_left, most_episodes(effort) - episodes_left

    def run(self, budget: Budget) -> Episodes:
        self._learn = self._learn or self.trainer.learning(self.environment)
        return self._learn(budget)

    def review(self, policy: Policy) -> Review:
        """A table that acts as the last one did would only repeat its episodes."""
        stage = policy.stages[0]
        is_greedy = type(stage) is Stage and isinstance(stage.discretizer, Grid)
        conduct = (stage.weights.argmax(axis=1) if is_greedy else stage.weights).tobytes()
        if not self._latest or self._latest[0] != conduct:
            summary = self.task.summarize(self._validate(policy, self.task.validation))
            self._latest = conduct, summary
        errors = self.task.errors_of(stage) if isinstance(self.task, World) else {}
        summary = self._latest[1] | errors
        rank = self.task.rank(summary)
        return Review(summary.pop("success_rate"), rank, summary)

    def _validate(self, policy: Policy, trial: Trial) -> Episodes:
        generator = RandomGenerator.seeded(self.trainer.settings.seed, Use.VALIDATION)
        scenario = self.task.validating(generator, trial.seconds)
        return judge(self.task, scenario, policy.law(), trial, self.trainer.experiment.compiled)


def with_subtasks_learned(
    experiment: Experiment,
    monitor: Monitor | None = None,
    keep_going: Callable[[], bool] = lambda: True,
) -> Experiment:
    """Subtasks take the experiment's learner and seed, and otherwise their own defaults."""
    task, settings, resumed = experiment.task, experiment.settings, experiment.resumed
    if not (subtasks := task.subtasks()):
        return experiment
    if resumed:
        return replace(experiment, task=task.resuming(resumed.task(), resumed.stages))
    stages: list[Stage] = []
    for number, subtask in enumerate(subtasks, start=1):
        if monitor:
            monitor.note(f"Learning to {subtask.name} first ({number} of {len(subtasks)}).")
        part = Experiment.of(subtask, {"algo": experiment.learner, "seed": settings.seed})
        if not experiment.replay:  # A device's few steps are no limit on the simulator's.
            part = part.with_settings(steps=min(part.settings.steps, settings.steps))
        practice = InSimulator(trainer := Trainer(part))
        trainer.train(monitor.watching(practice) if monitor else practice, keep_going)
        stages += trainer.best.stages
    return replace(experiment, task=task.building_on(tuple(stages)))
