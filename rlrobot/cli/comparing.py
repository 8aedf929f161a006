"""Commands that compare learners."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

import rlrobot
from rlrobot.cli.options import Assignments, Json, RigName, settings_from, step_count
from rlrobot.cli.terminal import Terminal, report
from rlrobot.cli.training import INTERRUPTED
from rlrobot.errors import BadInput

if TYPE_CHECKING:
    from rlrobot.comparison.statistics import Estimate, Standing

ROWS_SHOWN = 20

commands = Typer()


@commands.command()
def compare(
    task: Annotated[
        str, Argument(help="Any task or world, or an experiment file, which may have a [grid].")
    ],
    algo: Annotated[
        list[str] | None,
        Option(help="A learner. Repeatable. Default: q-learning, sarsa and td-lambda."),
    ] = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="Try each of these values of a setting. Repeatable."),
    ] = None,
    seeds: Annotated[int | None, Option(help="Runs of each combination. Default: 10.")] = None,
    seed: Annotated[int | None, Option(help="The first seed. Default: 0.")] = None,
    steps: Annotated[
        int | None, Option(parser=step_count, metavar="N", help="Steps that each run learns for.")
    ] = None,
    rig: RigName = None,
    assignments: Assignments = None,
    rank_by: Annotated[
        str | None,
        Option(metavar="[min:|max:]METRIC", help="Default: success, or a prediction's error."),
    ] = None,
    plot: Annotated[
        list[str] | None, Option(metavar="METRIC", help="Draw it in the report. Repeatable.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="X", help="steps (default), episodes or a swept setting.")
    ] = None,
    jobs: Annotated[int | None, Option(help="Runs at a time. Default: one a core.")] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    ] = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="For the CSV, the report and the finished runs.")
    ] = Path("comparison"),
    as_json: Json = False,
) -> None:
    """Compare learners and settings over many seeds. Writes a CSV and a report."""
    settings = settings_from(
        assignments,
        algo=algo and [name.strip() for names in algo for name in names.split(",")],
        grid=grid and _axes(grid),
        seeds=seeds,
        seed=seed,
        steps=steps,
        rig=rig,
        rank_by=rank_by,
        plot=plot,
        against=against,
        jobs=jobs,
        cluster=cluster,
    )
    try:
        with Terminal() as terminal:
            result = rlrobot.compare(task, out=out, monitor=terminal, **settings)
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from the finished runs.", file=sys.stderr)
        raise Exit(INTERRUPTED) from None
    shown = result.standings[:ROWS_SHOWN]
    is_usual = result.metric == "success_rate"
    rows = list(_control_rows(shown) if is_usual else _metric_rows(shown, result.metric))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    if (more := len(result.standings) - ROWS_SHOWN) > 0:
        lines.append(f"... and {more} more.")
    if failed := sum(standing.failed for standing in result.standings):
        lines.append(f"{failed:,} runs gave no policy, and count as 0%. The report says why.")
    report(result, as_json, *lines, f"Wrote {result.results} and {result.report}.")


def _axes(assignments: list[str]) -> dict[str, list[Any]]:
    """`alpha=0.1,0.2`, or a TOML list: `tiles=[[2,2],[4,4]]`."""
    axes: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or key.strip().lower() == "task":
            raise BadInput(f"--grid takes a setting and values, like gamma=0.9,1, not {assignment}")
        for part in [text] if text.lstrip().startswith("[") else text.split(","):
            ((name, value),) = settings_from([f"{key}={part}"]).items()
            axes.setdefault(name, []).extend(value if isinstance(value, list) else [value])
    return axes


def _control_rows(standings: Sequence["Standing"]) -> Iterator[tuple[str, ...]]:
    yield "Learner", "Success", "95% interval", "Solved", "Steps to solve", "Falls to solve"
    for standing in standings:
        efforts = (
            f"{quartiles.median:,.0f}" if quartiles.median < math.inf else "not reached"
            for quartiles in (standing.steps_to_solve, standing.falls_to_solve)
        )
        solved = f"{standing.solved} of {len(standing.runs)}"
        yield standing.name, *_cells(standing.success, "z.1%"), solved, *efforts


def _metric_rows(standings: Sequence["Standing"], metric: str) -> Iterator[tuple[str, ...]]:
    spread = "Quartiles" if metric.endswith("_to_solve") else "95% interval"
    yield "Learner", "RMS error" if metric == "rms_error" else metric, spread
    for standing in standings:
        yield standing.name, *_cells(standing.estimate_of(metric), "z,.4g")


def _cells(estimate: "Estimate", form: str) -> tuple[str, str]:
    mean, low, high = estimate
    if not math.isfinite(mean):
        return "none" if math.isnan(mean) else "infinite", ""
    return f"{mean:{form}}", "one seed" if math.isnan(low) else f"{low:{form}} to {high:{form}}"
