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

MEDIANS = ("steps_to_solve", "falls_to_solve")  # One unsolved run would make a mean infinite.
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
        return cls(
            variant=variant,
            runs=tuple(runs),
            name=variant.name,
            choices=dict(variant.choices),
            means=means_of(runs),
            success=mean_rate([run.summary["success_rate"] for run in runs]),
            solved=sum(run.to_solve[0] < math.inf for run in runs),
            failed=sum(bool(run.problem) for run in runs),
            **efforts_of(runs),
        )

    def estimate_of(self, metric: str) -> Estimate:
        """Over the runs that have it. The effort to solve gets its median and quartiles."""
        values = np.array([run.metrics[metric] for run in self.runs if metric in run.metrics])
        if metric == "success_rate":
            return self.success
        if metric in MEDIANS:
            lower, median, upper = getattr(self, metric)
            return Estimate(median, lower, upper)
        if not (len(values) and np.isfinite(values).all()):
            return Estimate(self.means.get(metric, math.nan), math.nan, math.nan)
        return Estimate(*bootstrap(values[:, None])[:, 0].tolist())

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

    def curve(self, metric: str, against: str = "steps") -> tuple[Floats, Floats]:
        """Steps or episodes, as far as every run got, and there the mean and its interval."""
        curves = [run.along(metric, against) for run in self.runs if run.curve]
        places = min((each for each, _ in curves), key=lambda each: each[-1])
        return places, bootstrap(np.array([np.interp(places, *each) for each in curves]))


def means_of(runs: Sequence[Run]) -> Summary:
    """Each metric, over the runs that have it."""
    values: dict[str, list[float]] = {}
    for run in runs:
        for metric, value in run.metrics.items():
            values.setdefault(metric, []).append(value)
    return {key: sum(each) / len(each) for key, each in values.items() if key not in MEDIANS}


def efforts_of(runs: Sequence[Run]) -> dict[str, Quartiles]:
    efforts = np.array([run.to_solve for run in runs]).T
    return dict(zip(MEDIANS, map(quartiles, efforts), strict=True))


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
    middle = np.median(samples, axis=0)  # Unlike the mean, one diverging run does not move it.
    random, means = np.random.default_rng(0), []
    for _ in range(RESAMPLES // RESAMPLES_AT_ONCE):
        drawn = random.integers(seeds, size=(RESAMPLES_AT_ONCE, seeds))
        drawn += seeds * np.arange(RESAMPLES_AT_ONCE)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        means.append(counts @ (samples - middle) / seeds)
    tail = ndtr(math.sqrt(seeds / (seeds - 1)) * stdtrit(seeds - 1, TAIL))
    return np.array([mean, *middle + np.quantile(np.concatenate(means), [tail, 1 - tail], axis=0)])
