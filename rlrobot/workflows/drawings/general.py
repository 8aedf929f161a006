"""Drawings that suit any robot."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log, read_log
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.learning.tiles import weights_on
from rlrobot.plots import tables
from rlrobot.plots.scene import FRAME_S, Drawing
from rlrobot.plots.signals import signals_figure
from rlrobot.policy import Policy
from rlrobot.workflows.deploy import deploy
from rlrobot.workflows.drawings import Request, Shown


def draw_policy(policy: Policy, request: Request) -> Shown:
    _refuse_animation(request)
    boxes = [_boxes(policy, stage) for stage in policy.stages]
    return request.picture(tables.policy_figure(title_of(policy), curve_of(policy), boxes))


def draw_log(log: Log, title: str, request: Request) -> Shown:
    _refuse_animation(request)
    return request.picture(signals_figure(title, log.time_s, log.signals))


def animate(drawing: Drawing, signals: Mapping[str, Floats], request: Request) -> Shown:
    """A GIF in real time. Each frame shows the last row before it, by `signals["time_s"]`."""
    time_s = signals["time_s"]
    times = np.arange(time_s[0], time_s[-1] + 1e-9, FRAME_S)
    rows = np.searchsorted(time_s, times + 1e-9) - 1
    scenes = [
        drawing({name: float(values[row]) for name, values in signals.items()} | {"time_s": now})
        for now, row in zip(times.tolist(), rows, strict=True)
    ]
    return request.animation(scenes)


def title_of(policy: Policy) -> str:
    training = policy.training
    title = f"{policy.task_name}, {training.settings.get('algo', '')}"
    if rig := policy.rig:
        title += f", rig {rig.name}"
    if "success_rate" in training.summary:
        title += f": {training.summary['success_rate']:.1%} success on fresh episodes"
    return title


def curve_of(policy: Policy) -> tables.Curve:
    points = policy.training.curve
    return tables.Curve(*([getattr(at, name) for at in points] for name in tables.Curve._fields))


def simulated_run(policy: Policy, request: Request) -> Log:
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "run.csv"
        seconds = request.start_s + request.seconds
        deploy(policy, "sim", seconds=seconds, record=recording, allow_unfit=True)
        return read_log(recording).between(request.start_s, request.seconds)


def _refuse_animation(request: Request) -> None:
    if request.animated:
        raise BadInput("A GIF needs a walker, or a cart's position and angle. Draw a .png instead.")


def _boxes(policy: Policy, stage: Stage) -> tables.BoxTable:
    task = policy.task()
    grid, weights = stage.discretizer, stage.weights
    visits = policy.training.state.get("learner.table.visits")
    if not isinstance(grid, Grid):
        grid, visits = task.grid(), None
        weights = weights_on(grid, stage.discretizer, weights)
    if visits is None or visits.shape != weights.shape:
        visits = np.ones_like(weights)
    labels, edges = [], []
    for (name, unit), scale, axis in zip(task.features, task.scales, grid.axes, strict=False):
        labels.append(f"{name} ({unit.replace('rad', 'deg')})" if unit else name)
        edges.append(np.degrees(axis * scale) if "rad" in unit else axis * scale)
    return tables.BoxTable(
        labels=labels,
        edges=edges,
        actions=[", ".join(f"{value:+g}" for value in action) for action in stage.actions],
        values=weights.reshape(*grid.bins, -1),
        visits=visits.reshape(*grid.bins, -1),
    )
