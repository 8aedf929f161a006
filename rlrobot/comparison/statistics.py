"""What the seeds of a variant say together."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field, PlainSerializer
from scipy.special import ndtr, stdtrit

from rlrobot.comparison.runs import Run
from rlrobot.comparison.sweep import Variant
from rlrobot.kernels import Floats
from rlrobot.results import Result, Unprinted
from rlrobot.tasks.task import Summary

ROUNDS = 10
CONFIDENCE = 0.95
TAIL = (1 - CONFIDENCE) / 2
RESAMPLES = 4_000
RESAMPLES_AT_ONCE = 100


class Estimate(NamedTuple):
    """A mean over seeds, and its interval. One seed gives no interval: NaN."""

    mean: float
    low: float
    high: float


class Quartiles(NamedTuple):
    """Over all seeds. Infinite where too few of them got there."""

    lower: float
    median: float
    upper: float


Median: TypeAlias = Annotated[Quartiles, PlainSerializer(lambda each: each.median)]  # In JSON.


class Standing(Result):
    inlined: ClassVar[tuple[str, ...]] = ("choices", "means")

    variant: Unprinted[Variant]
    runs: Unprinted[tuple[Run, ...]]
    name: str
    choices: dict[str, Any]
    means: Summary
    success: Annotated[
        Estimate, PlainSerializer(lambda at: at[1:]), Field(serialization_alias="success_interval")
    ]
    solved: int
    failed: int
    steps_to_solve: Median = Field(serialization_alias="median_steps_to_solve")
    falls_to_solve: Median = Field(serialization_alias="median_falls_to_solve")

    @classmethod
    def of(cls, variant: Variant, runs: Sequence[Run]) -> "Standing":
        steps, falls = np.array([run.to_solve for run in runs]).T
        return cls(
            variant=variant,
            runs=tuple(runs),
            name=variant.name,
            choices=dict(variant.choices),
            means=means_of(runs),
            success=mean_rate([run.summary["success_rate"] for run in runs]),
            solved=int(np.isfinite(steps).sum()),
            failed=sum(bool(run.problem) for run in runs),
            steps_to_solve=quartiles(steps),
            falls_to_solve=quartiles(falls),
        )

    def estimate_of(self, metric: str) -> Estimate:
        """Of one of the task's metrics, over the runs that have it."""
        values = [run.summary[metric] for run in self.runs if metric in run.summary]
        return Estimate(*bootstrap(np.array(values or [math.nan])[:, None])[:, 0].tolist())

    def lead_over(self, other: "Standing", among: int = 2) -> Estimate:
        """In success, seed by seed: equal seeds meet equal random streams.

        Student's interval. Of the `among` rows any two might have been picked, so all their pairs
        share the chance of error (Bonferroni).
        """
        pairs = zip(self.runs, other.runs, strict=True)
        gaps = np.array([a.summary["success_rate"] - b.summary["success_rate"] for a, b in pairs])
        seeds, mean, tail = len(gaps), float(gaps.mean()), TAIL / math.comb(among, 2)
        if seeds == 1:
            return Estimate(mean, math.nan, math.nan)
        reach = float(-stdtrit(seeds - 1, tail) * gaps.std(ddof=1) / math.sqrt(seeds))
        return Estimate(mean, max(mean - reach, -1.0), min(mean + reach, 1.0))

    def curves(self, metrics: Sequence[str]) -> tuple[Floats, Floats]:
        """Mean steps after each round, and the bands there by [mean, low or high; metric; round].

        A run whose episodes outlast its rounds has fewer points, and is stretched to fit.
        """

        def along(run: Run, metric: str) -> Floats:
            values = [getattr(point, metric) for point in run.curve]
            places = np.linspace(0, len(values) - 1, ROUNDS)
            return np.asarray(np.interp(places, range(len(values)), values))

        runs = [run for run in self.runs if run.curve]
        samples = [np.concatenate([along(run, metric) for metric in metrics]) for run in runs]
        steps = np.mean([along(run, "steps") for run in runs], axis=0)
        return steps, bootstrap(np.array(samples)).reshape(3, len(metrics), ROUNDS)


def means_of(runs: Sequence[Run]) -> Summary:
    """Each of the task's metrics, over the runs that have it."""
    values: dict[str, list[float]] = {}
    for run in runs:
        for metric, value in run.summary.items():
            values.setdefault(metric, []).append(value)
    return {metric: sum(each) / len(each) for metric, each in values.items()}


def mean_rate(rates: Sequence[float]) -> Estimate:
    """Gaffke's interval for a mean between 0 and 1, which allows for what no seed has met.

    The seeds are weighed at random together with one more, which is 0 for the lower end and 1 for
    the upper. Where every rate is 0 or 1, this is the interval of Clopper and Pearson.
    """
    seeds, mean = len(rates), float(np.mean(rates))
    if seeds == 1:
        return Estimate(mean, math.nan, math.nan)
    random, batches = np.random.default_rng(0), RESAMPLES // RESAMPLES_AT_ONCE
    weights = (random.exponential(size=(RESAMPLES_AT_ONCE, seeds)) for _ in range(batches))
    means = np.concatenate([each @ np.array(rates) / each.sum(axis=1) for each in weights])
    met = np.linspace(0, 1, RESAMPLES) ** (1 / seeds)  # The real seeds' weight is Beta(seeds, 1).
    low, shortfall = np.quantile([met * means, met * (1 - means)], TAIL, axis=1).clip(0).tolist()
    return Estimate(mean, low, 1 - shortfall)


def quartiles(values: Floats) -> Quartiles:
    return Quartiles(*np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf").tolist())


def bootstrap(samples: Floats) -> Floats:
    """The mean of each column, and the ends of its interval. A row is a seed.

    Plain percentiles are too narrow for few seeds, so they are moved out as far as Student's t
    lies beyond the normal distribution (Hesterberg's expanded percentile interval).
    """
    seeds, mean = len(samples), samples.mean(axis=0)
    if seeds == 1:
        return np.array([mean, mean * np.nan, mean * np.nan])
    random, means = np.random.default_rng(0), []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        drawn = random.integers(seeds, size=(RESAMPLES_AT_ONCE, seeds))
        drawn += seeds * np.arange(RESAMPLES_AT_ONCE)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        means.append(counts @ (samples - mean) / seeds)
    tail = ndtr(math.sqrt(seeds / (seeds - 1)) * stdtrit(seeds - 1, TAIL))
    return np.array([mean, *mean + np.quantile(np.concatenate(means), [tail, 1 - tail], axis=0)])
