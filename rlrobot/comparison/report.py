"""Turns a comparison into the plain data of its report."""

import math
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from rlrobot.comparison.results import Comparison
from rlrobot.comparison.runs import described
from rlrobot.comparison.statistics import CONFIDENCE, Standing
from rlrobot.errors import BadInput
from rlrobot.plots import comparison as plots
from rlrobot.policy import Policy
from rlrobot.tasks.task import FIT_SUCCESS_RATE
from rlrobot.workflows.drawings import Request, drawings_for


def report_of(comparison: Comparison) -> str:
    standings, policy = comparison.standings, comparison.best_policy
    best = standings[0]
    task = best.variant.experiment.task
    drawn = [each for each in standings if each.failed < len(each.runs)][: len(plots.COLOURS)]
    return plots.page(
        task=comparison.task,
        predicts=comparison.predicts,
        seeds=comparison.seeds,
        steps=comparison.steps,
        entries=[_entry(each, standings, drawn) for each in standings],
        curves=[plots.Curves(*each.curves(list(plots.CURVES))) for each in drawn],
        picture=_picture(policy, task.drawn_as),
        best_seed=policy.training.settings["seed"],
        command=comparison.command,
        settings=described(best.variant.experiment),
        confidence=CONFIDENCE,
        solved_at=FIT_SUCCESS_RATE,
        version=version("rlrobot"),
    )


def _entry(standing: Standing, standings: Sequence[Standing], drawn: list[Standing]) -> plots.Entry:
    best = standings[0]
    return plots.Entry(
        name=standing.name,
        curve=next((place for place, each in enumerate(drawn) if each is standing), None),
        success=standing.success,
        behind=None if standing is best else best.lead_over(standing, among=len(standings)),
        solved=standing.solved,
        steps_to_solve=standing.steps_to_solve,
        falls_to_solve=standing.falls_to_solve,
        figures={key: value for key, value in standing.means.items() if key != "success_rate"},
        failed=standing.failed,
        problem=next((run.problem for run in standing.runs if run.problem), ""),
    )


def _picture(policy: Policy, drawn_as: str) -> bytes | None:
    """What `show` draws. A task that a policy cannot name has no picture."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "policy.png"
        try:
            drawings_for(drawn_as).draw_policy(policy, Request(path, 0.0, math.inf))
        except BadInput:
            return None
        return path.read_bytes()
