"""What a comparison found."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import PlainSerializer

from rlrobot.comparison.metrics import Panel
from rlrobot.comparison.runs import Run, predicts
from rlrobot.comparison.statistics import MEDIANS, Standing
from rlrobot.policy import Policy
from rlrobot.results import Result, Unprinted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS_DISPLAYED = 40


class Comparison(Result):
    task: str
    seeds: Annotated[Any, PlainSerializer(lambda seeds: len(seeds))]  # A range; in JSON a count.
    runs: int
    reused: int  # Runs that an earlier call had finished.
    steps: int
    standings: tuple[Standing, ...]  # The best first.
    best_policy: Unprinted[Policy]  # Of the first one's best seed.
    command: str | None
    ranked_by: str | None  # The metric, if one was chosen.
    panels: Unprinted[tuple[Panel, ...]]
    results: Path | None = None
    report: Path | None = None
    policy: Path | None = None
    backup: Path | None = None  # The folder that the outputs of another sweep were moved to.

    @property
    def predicts(self) -> bool:
        return predicts(self.standings[0].variant.experiment.task)

    @property
    def metric(self) -> str:
        """What decides the order."""
        errors = (key for key in ("rms_error", "return_error") if key in self.standings[0].means)
        return self.ranked_by or (next(errors, None) if self.predicts else None) or "success_rate"

    def rows(self) -> list[dict[str, Any]]:
        """One for each run, as in the CSV. `pandas.DataFrame` takes them."""
        return [
            {
                "task": self.task,
                **standing.variant.choices,
                "seed": run.seed,
                **{"steps_learned": 0, "falls": 0} | dict.fromkeys(MEDIANS),
                **{
                    metric: None if metric in MEDIANS and value == math.inf else value
                    for metric, value in run.metrics.items()
                },
                "problem": run.problem,
            }
            for standing in self.standings
            for run in standing.runs
        ]

    def table(self) -> Any:
        """A pandas DataFrame with a row for each combination, the best first: means over seeds."""
        import pandas as pd

        rows = [
            {self.metric: None, "solved": each.solved}
            | each.means
            | {metric: getattr(each, metric).median for metric in MEDIANS}
            for each in self.standings
        ]
        settings = pd.DataFrame([each.choices for each in self.standings])
        table = pd.DataFrame(rows, pd.MultiIndex.from_frame(settings))
        return table.drop(columns=["solved", *MEDIANS]) if self.predicts else table

    def plot(self, metric: str | None = None, against: str = "steps") -> "Figure":
        """A metric against "steps", "episodes" or a swept setting, with its 95% band."""
        from rlrobot.comparison.figures import figure_of

        panel = Panel(metric or self.metric, against)
        panel.check(self._a_run, self.standings[0].choices)
        return figure_of(self.standings, [panel])

    def drawn(self) -> "Figure":
        """The chosen panels. By default, learning curves, and the metric against each setting."""
        from rlrobot.comparison.figures import figure_of

        return figure_of(self.standings, self.panels or self._usual_panels())

    def _usual_panels(self) -> list[Panel]:
        first = self.metric if self.metric in self._a_run.curve_metrics else "success_rate"
        clock = "episodes" if self.standings[0].variant.experiment.effort.episodes else "steps"
        curves = [first] if self.predicts else [first, "training_steps", "training_reward"]
        if clock in self.standings[0].choices:
            curves = []
        numeric = [
            key
            for key in self.standings[0].choices
            if len(values := {each.choices[key] for each in self.standings} - {None}) > 1
            and not any(isinstance(value, str) for value in values)
        ]
        return [Panel(each, clock) for each in curves] + [
            Panel(self.metric, key) for key in numeric
        ]

    @property
    def _a_run(self) -> Run:
        return next(run for each in self.standings for run in each.runs if run.curve)

    def _repr_html_(self) -> str:
        from rlrobot.notebooks import picture_html
        from rlrobot.plots.canvas import encoded

        table = self.table().to_html(max_rows=ROWS_DISPLAYED, float_format="{:,.6g}".format)
        figure = self.drawn()
        return f"{table}{picture_html(encoded(figure, 'png'))}"
