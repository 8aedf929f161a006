"""The metrics that a user chooses, to rank a sweep by and to plot."""

import math
from collections.abc import Collection
from typing import NamedTuple, Self

from rlrobot.comparison.runs import CLOCKS, Run
from rlrobot.errors import BadInput, suggest
from rlrobot.tasks.task import Summary

SIGNS = {"max": 1, "min": -1}
# Words in a metric's name that tell which way is better. Steps do not: a pole should last.
WORDS = {"success": 1, "reward": 1, "error": -1, "loss": -1, "falls": -1, "solve": -1, "load": -1}


class Ranking(NamedTuple):
    metric: str
    sign: int

    @classmethod
    def parse(cls, text: str) -> Self:
        way, _, metric = text.strip().lower().rpartition(":")
        hints = (WORDS[word] for word in metric.split("_") if word in WORDS)
        if sign := SIGNS.get(way) if way else next(hints, None):
            return cls(metric, sign)
        raise BadInput(f"Say which way is better: rank by min:{metric} or max:{metric}.")

    def score(self, metrics: Summary) -> float:
        """Higher is better."""
        value = metrics.get(self.metric, math.nan)
        return -math.inf if math.isnan(value) else self.sign * value


class Panel(NamedTuple):
    metric: str
    against: str

    def check(self, run: Run, settings: Collection[str]) -> None:
        """Any run that gave a policy shows which metrics there are."""
        if self.against in settings:
            check_metric(self.metric, run.metrics)
        elif self.against not in CLOCKS:
            options = ", ".join([*CLOCKS, *settings])
            raise BadInput(f"Cannot plot against '{self.against}'. Choose one of: {options}.")
        elif self.metric in run.metrics and self.metric not in run.curve_metrics:
            raise BadInput(
                f"'{self.metric}' is known only once a run is over. Plot it against a swept "
                f"setting or algo, or plot one of: {', '.join(run.curve_metrics)}."
            )
        else:
            check_metric(self.metric, run.curve_metrics)


def check_metric(metric: str, known: Collection[str]) -> None:
    if metric not in known:
        raise BadInput(f"These runs have no metric '{metric}'. {suggest(metric, list(known))}")
