"""`demo`: train, run, record and plot, with nothing to choose."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.paths import PathLike, check_writable
from rlrobot.rig import RigLike
from rlrobot.workflows.deploy import Deployment, deploy
from rlrobot.training.experiment import Experiment
from rlrobot.monitor import Monitor
from rlrobot.workflows.show import show
from rlrobot.workflows.train import TrainResult, train


@dataclass(frozen=True)
class DemoResult:
    training: TrainResult
    deployment: Deployment
    files: tuple[Path, ...]

    def as_json(self) -> dict[str, Any]:
        trained = {"success_rate": self.training.success_rate, "policy": str(self.training.path)}
        return self.deployment.as_json() | trained | {"files": list(map(str, self.files))}


def demo(
    port: str = "sim",
    *,
    out: PathLike = "demo",
    rig: RigLike | None = None,
    seconds: float = 30.0,
    yes: bool = False,
    monitor: Monitor | None = None,
) -> DemoResult:
    """Write a policy, a recording and their pictures to `out`. Earlier runs there are kept."""
    monitor = monitor or Monitor()
    task: Any = Experiment.of("balance", {"rig": rig}).task
    if not seconds > 0:
        raise BadInput(f"--seconds must be above 0, not {seconds}.")
    task.device(port, monitor.instruct).close()  # A wrong port shows before the training.
    policy, recording = _unused_names(Path(out))

    training = train(task, out=policy, monitor=monitor)
    if training.interrupted:
        raise KeyboardInterrupt
    if objections := training.evaluation.objections:
        raise BadInput(f"The policy for this rig is unfit to deploy. {' '.join(objections)}")
    deployment = deploy(policy, port, seconds=seconds, record=recording, yes=yes, monitor=monitor)
    if deployment.interrupted and math.isfinite(seconds):
        return DemoResult(training, deployment, (policy, recording))
    monitor.note("Drawing.")
    files = [policy, show(policy).path]
    if deployment.recording:
        animation = show(recording, out=recording.with_suffix(".gif"))
        files += [recording, show(recording).path, animation.path]
    return DemoResult(training, deployment, tuple(files))


def _unused_names(folder: Path) -> tuple[Path, Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot make the folder {folder}: {error.strerror}.") from error
    suffix, number = "", 1
    while (folder / f"run{suffix}.csv").exists() or (folder / f"policy{suffix}.npz").exists():
        number += 1
        suffix = f"-{number}"
    check_writable(folder / f"run{suffix}.csv")
    return folder / f"policy{suffix}.npz", folder / f"run{suffix}.csv"
