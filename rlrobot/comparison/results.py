"""What a comparison found."""

import math
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer

from rlrobot.comparison.runs import predicts
from rlrobot.comparison.statistics import Standing
from rlrobot.policy import Policy
from rlrobot.results import Result, Unprinted


class Comparison(Result):
    task: str
    seeds: Annotated[Any, PlainSerializer(lambda seeds: len(seeds))]  # A range; in JSON a count.
    runs: int
    reused: int  # Runs that an earlier call had finished.
    steps: int
    standings: tuple[Standing, ...]  # The best first.
    best_policy: Unprinted[Policy]  # Of the first one's best seed.
    command: str | None
    results: Path | None = None
    report: Path | None = None
    policy: Path | None = None
    backup: Path | None = None  # The folder that the outputs of another sweep were moved to.

    @property
    def predicts(self) -> bool:
        return predicts(self.standings[0].variant.experiment.task)

    def rows(self) -> list[dict[str, Any]]:
        """One for each run, as in the CSV. `pandas.DataFrame` takes them."""
        rows = []
        for standing in self.standings:
            for run in standing.runs:
                steps, falls = (n if n < math.inf else None for n in run.to_solve)
                rows.append(
                    {
                        "task": self.task,
                        **standing.variant.choices,
                        "seed": run.seed,
                        "steps_learned": run.steps,
                        "falls": sum(point.falls for point in run.curve),
                        "steps_to_solve": steps,
                        "falls_to_solve": falls,
                        **run.summary,
                        "problem": run.problem,
                    }
                )
        return rows
