"""The finished runs of a sweep, kept on disk as they come, and their ranking."""

import math
from dataclasses import replace

from rlrobot.comparison.metrics import Ranking
from rlrobot.comparison.runs import Job, Run, averaged, identity, predicts
from rlrobot.comparison.statistics import Standing, efforts_of, means_of
from rlrobot.comparison.sweep import Sweep, Variant
from rlrobot.errors import BadInput
from rlrobot.files.comparisons import ComparisonFolder
from rlrobot.policy import Policy
from rlrobot.tasks.task import Summary

EPISODE_ROWS_HELD = 5_000_000  # Of all runs together.

Score = tuple[float, ...]


class FinishedRuns:
    """Variants go by their number in the sweep."""

    def __init__(
        self, sweep: Sweep, folder: ComparisonFolder | None, ranking: Ranking | None
    ) -> None:
        self._sweep, self._folder, self._ranking = sweep, folder, ranking
        self._identities = [identity(variant.experiment) for variant in sweep.variants]
        self._runs: list[dict[int, Run]] = []
        for name in self._identities:
            kept = map(Run.from_record, folder.kept(name) if folder and name else ())
            self._runs.append(
                {run.seed: self._held(run) for run in kept if run.seed in sweep.seeds}
            )
        self._scores: dict[int, Score] = {}  # Of the variants that this call has completed.
        self._policies: dict[int, tuple[Score, Policy]] = {}  # The best of those that may win.

    def pending(self) -> list[Job]:
        return [
            Job(number, variant.experiment, seed)
            for number, variant in enumerate(self._sweep.variants)
            for seed in self._sweep.seeds
            if seed not in self._runs[number]
        ]

    def add(self, number: int, run: Run, policy: Policy | None) -> None:
        self._runs[number][run.seed] = self._held(run)
        if policy and self._folder and (name := self._identities[number]):
            self._folder.keep(name, run.record())
        score = self._score_of_run(number, run)
        if policy and (number not in self._policies or score > self._policies[number][0]):
            self._policies[number] = score, policy
        learns = not self._sweep.variants[number].experiment.controller
        if learns and len(self._runs[number]) == len(self._sweep.seeds):
            self._scores[number] = self._score_of_variant(number)
            for beaten in sorted(self._scores, key=self._scores.__getitem__)[:-1]:
                del self._scores[beaten]
                self._policies.pop(beaten, None)

    def standings(self) -> tuple[Standing, ...]:
        order = sorted(range(len(self._runs)), key=self._score_of_variant, reverse=True)
        return tuple(Standing.of(self._sweep.variants[n], self._in_order(n)) for n in order)

    def best_policy(self, variant: Variant) -> Policy:
        """Kept runs hold no tables: if one of them is the best, its seed gives the table again."""
        number = self._sweep.variants.index(variant)
        best = max(self._in_order(number), key=lambda run: self._score_of_run(number, run))
        score, policy = self._policies.get(number, ((), None))
        if score != self._score_of_run(number, best) and not best.problem:
            _, policy = Job(number, variant.experiment, best.seed).perform()
        if policy is None:
            raise BadInput(f"No run gave a policy. {best.problem}")
        return policy

    def _held(self, run: Run) -> Run:
        most = EPISODE_ROWS_HELD // (len(self._sweep.variants) * len(self._sweep.seeds))
        is_long = len(run.episodes) > most
        return replace(run, episodes=averaged(run.episodes, most)) if is_long else run

    def _in_order(self, number: int) -> list[Run]:
        return [self._runs[number][seed] for seed in self._sweep.seeds]

    def _score_of_run(self, number: int, run: Run) -> Score:
        return *self._score(number, run.metrics), -run.seed

    def _score_of_variant(self, number: int) -> Score:
        """Means leave out the runs that gave no policy, so under a `Ranking` those count first."""
        runs = self._in_order(number)
        medians = {metric: each.median for metric, each in efforts_of(runs).items()}
        failed = sum(bool(run.problem) for run in runs)
        if failed == len(runs):
            return -math.inf, -number
        by_means = self._ranking or predicts(self._sweep.variants[number].experiment.task)
        return -failed if by_means else 0, *self._score(number, means_of(runs) | medians), -number

    def _score(self, number: int, summary: Summary) -> Score:
        """Any chosen metric, success, and the task's own order: in a world, reward and accuracy."""
        task = self._sweep.variants[number].experiment.task
        if len(summary) == 1:
            return (-math.inf,)  # No run gave a policy.
        chosen = (self._ranking.score(summary),) if self._ranking else ()
        if predicts(task):
            return *chosen, -summary.get("rms_error", summary.get("return_error", 0.0))
        own = task.rank(summary)
        others = own or (summary.get("mean_reward", 0.0), -summary.get("rms_error", 0.0))
        return *chosen, summary["success_rate"], *others
