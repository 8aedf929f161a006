"""`eval --margins`: how far a robot may differ from its rig before a controller fails on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from rlrobot.control.evaluation import Evaluation, evaluation_of
from rlrobot.control.margins import Limit, Margin, limit_of, margin_of
from rlrobot.control.pairing import ControllerLike, Pairing, TaskGiven
from rlrobot.errors import BadInput
from rlrobot.kernels import calls_python
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike, check_writable
from rlrobot.policy import Policy
from rlrobot.results import Result
from rlrobot.robot import robot_of
from rlrobot.settings import ParametersLike
from rlrobot.tasks.task import FIT_SUCCESS_RATE
from rlrobot.workflows.show import PICTURES, identity_of

EPISODES = 100  # At each point.
RECOVERY_S = 9.0  # Of an episode with a disturbance.


class Margins(Result):
    inlined: ClassVar[tuple[str, ...]] = ("evaluation",)

    evaluation: Evaluation  # As `evaluate` gives it.
    margins: dict[str, Margin]  # By the parameter's key in a rig file.
    limits: dict[str, Limit]  # By the setting that disturbs the robot.
    path: Path | None = Field(serialization_alias="picture")
    backup: Path | None  # A copy of the file that was at `path`.


def margins(
    policy: ControllerLike,
    *,
    out: PathLike | None = None,
    rig: ParametersLike | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    task: TaskGiven = None,
    monitor: Monitor | None = None,
    **conditions: Any,
) -> Margins:
    """Move one parameter at a time, with the others exact, and draw the result to `out`."""
    monitor = monitor or Monitor()
    pairing = Pairing.of(policy, task, {"rig": rig, **conditions})
    tested = pairing.task
    parameters = robot_of(tested).sensitivities(tested)
    path = None if out is None else Path(out)
    if path:
        if path.suffix.lower() not in PICTURES:
            raise BadInput(f"Cannot draw to {path}: end its name in {', '.join(PICTURES)}.")
        check_writable(path)

    trial: dict[str, Any] = {"compiled": True, "seconds": seconds, "seed": seed}
    with monitor.compiling():
        evaluation = evaluation_of(pairing, monitor=monitor, episodes=episodes, **trial)

    def success_under(changes: Mapping[str, Any]) -> float:
        changed = Pairing(pairing.source, tested.changed(changes))
        return evaluation_of(changed, episodes=episodes or EPISODES, **trial).success_rate

    found: dict[str, Margin] = {}
    for parameter in parameters:
        monitor.progress(len(found), len(parameters), f"varying the {parameter.label}")
        found[parameter.key] = margin_of(parameter, success_under, not calls_python(pairing.law()))
    limits = limits_of(pairing, episodes or EPISODES, seed)
    backup = None
    if path:
        from rlrobot.plots.canvas import save_picture
        from rlrobot.plots.margins import Sweep, margins_figure

        sweeps = [
            Sweep(*each.parameter[1:5], each.values, each.success_rates, each.holds)
            for each in found.values()
        ]
        title = f"Margins of {tested.name} on the rig {tested.options.rig.name}"
        source = identity_of(policy) if isinstance(policy, Policy | str | Path) else ""
        figure = margins_figure(title, sweeps, FIT_SUCCESS_RATE)
        backup = save_picture(figure, path, f"{title}: {source}")
    return Margins(evaluation=evaluation, margins=found, limits=limits, path=path, backup=backup)


def limits_of(pairing: Pairing, episodes: int = EPISODES, seed: int = 0) -> dict[str, Limit]:
    """The controller and LQR meet the same robots, varied as in `eval`."""
    task = pairing.task
    calm = dict.fromkeys(task.disturbances, 0.0)
    trial: dict[str, Any] = {"episodes": episodes, "seconds": RECOVERY_S, "seed": seed}

    def limit(of: Pairing, key: str) -> float:
        def success_at(size: float) -> float:
            disturbed = Pairing(of.source, of.task.changed(calm | {key: size}))
            return evaluation_of(disturbed, compiled=True, **trial).success_rate

        return limit_of(success_at, task.disturbances[key])

    baseline = robot_of(task).baseline("lqr", task.options.rig) if calm else None
    varied = {key: value for key, value in task.options if key.startswith(("vary_", "eval_"))}
    lqr = baseline and Pairing(baseline, baseline.task().changed(varied))
    return {
        key: Limit(limit=limit(pairing, key), lqr=limit(lqr, key) if lqr else None) for key in calm
    }
