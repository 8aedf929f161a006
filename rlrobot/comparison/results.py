"""What a comparison found."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rlrobot.comparison.runs import predicts
from rlrobot.comparison.statistics import Standing
from rlrobot.policy import Policy


@dataclass(frozen=True)
class Comparison:
    task: str
    seeds: range
    standings: tuple[Standing, ...]  # The best first.
    best_policy: Policy = field(repr=False)  # Of the first one's best seed.
    reused: int  # Runs that an earlier call had finished.
    command: str | None
    results: Path | None = None
    report: Path | None = None
    policy: Path | None = None
    backup: Path | None = None  # The folder that the outputs of another sweep were moved to.

    @property
    def steps(self) -> int:
        return sum(run.steps for standing in self.standings for run in standing.runs)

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

    def as_json(self) -> dict[str, Any]:
        paths = {name: getattr(self, name) for name in ("results", "report", "policy", "backup")}
        return {
            "task": self.task,
            "seeds": len(self.seeds),
            "runs": len(self.seeds) * len(self.standings),
            "reused": self.reused,
            "steps": self.steps,
            "standings": [standing.as_json() for standing in self.standings],
            "command": self.command,
            **{name: path and str(path) for name, path in paths.items()},
        }
