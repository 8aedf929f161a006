"""`compare`: run learners and settings over many seeds, and report how they stand."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from rlrobot.comparison.finished import FinishedRuns
from rlrobot.comparison.metrics import Panel, Ranking, check_metric
from rlrobot.comparison.results import Comparison
from rlrobot.comparison.runs import Run, fingerprints, prepare
from rlrobot.comparison.sweep import Sweep
from rlrobot.comparison.workers import on_cluster, on_cores
from rlrobot.errors import BadInput
from rlrobot.files.comparisons import ComparisonFolder
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.shell import command_line
from rlrobot.training.experiment import TaskLike

MAX_JOBS = 1_024


def compare(
    task: TaskLike,
    algo: Any = None,
    *,
    grid: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    rank_by: str | None = None,
    plot: str | Sequence[str] = (),
    against: str | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Comparison:
    """Train every learner in `algo` with every combination in `grid`, once for each seed.

    A controller or a policy among `algo` is judged as it is, on the same episodes.
    `rank_by` is a metric, with min: or max: before it unless its name tells. The report has each
    metric in `plot`, `against` steps, episodes or a swept setting.

    Any other keyword is a setting that all runs share. The folder `out` gets a CSV, a report and
    the best policy, and keeps finished runs for the next call. Those of another sweep move to a
    folder within it, which the result names as `backup`.
    """
    monitor = monitor or Monitor()
    if jobs is not None and (cluster is not None or not 1 <= jobs <= MAX_JOBS):
        raise BadInput(f"--jobs takes a number from 1 to {MAX_JOBS:,}, and no --cluster.")
    if cluster is not None and not cluster.strip():
        raise BadInput("--cluster takes the address of a Dask scheduler: tcp://HOST:8786.")
    sweep = Sweep.of(task, {"algo": algo, "grid": grid, "seeds": seeds, **settings})
    ranking = Ranking.parse(rank_by) if rank_by else None
    plotted = [plot] if isinstance(plot, str) else list(plot)
    if against and not plotted:
        raise BadInput("--against needs a metric to --plot, such as training_reward.")
    panels = tuple(Panel(metric, against or "steps") for metric in plotted)

    def check_metrics(run: Run) -> None:
        if run.curve and ranking:
            check_metric(ranking.metric, run.metrics)
        for panel in panels if run.curve else ():
            panel.check(run, sweep.variants[0].choices)

    with monitor.compiling():
        compiled = [prepare(each.experiment, compiling=not cluster) for each in sweep.variants]
        folder = None if out is None else ComparisonFolder(Path(out))
        finished = FinishedRuns(sweep, folder, ranking)
        pending, total = finished.pending(), len(sweep.variants) * len(sweep.seeds)
        if reused := total - len(pending):
            monitor.note(f"{reused:,} of {total:,} runs are finished already.")
        if pending:
            monitor.progress(reused, total, "runs")
            with closing(
                on_cluster(pending, cluster, monitor)
                if cluster
                else on_cores(pending, jobs, all(compiled))
            ) as arriving:
                for done, arrived in enumerate(arriving, start=reused + 1):
                    finished.add(*arrived)
                    if arrived[1].curve:
                        check_metrics(arrived[1])
                    monitor.progress(done, total, "runs")
        standings = finished.standings()
        learned = next(each for each in standings if not each.variant.experiment.controller)
        check_metrics(learned.runs[0])
        best = finished.best_policy(learned.variant)

    comparison = Comparison(
        task=standings[0].variant.experiment.task.name,
        seeds=sweep.seeds,
        runs=total,
        reused=reused,
        steps=sum(run.steps for standing in standings for run in standing.runs),
        standings=standings,
        best_policy=best,
        command=sweep.command and sweep.command + _options(rank_by, plotted, against),
        ranked_by=ranking and ranking.metric,
        panels=panels,
    )
    if not folder:
        return comparison
    from rlrobot.comparison.report import report_of

    runs = {name for each in standings for name in fingerprints(each.variant.experiment, each.runs)}
    if backup := folder.write(comparison.rows(), report_of(comparison), best, runs):
        monitor.note(f"The earlier results, report and policy are now in {backup}.")
    paths = {"results": folder.results, "report": folder.report, "policy": folder.policy}
    return comparison.model_copy(update={**paths, "backup": backup})


def _options(rank_by: str | None, plotted: Sequence[str], against: str | None) -> str:
    pairs = [
        ("--rank-by", rank_by),
        *(("--plot", each) for each in plotted),
        ("--against", against),
    ]
    return "".join(f" {command_line([option, value])}" for option, value in pairs if value)
