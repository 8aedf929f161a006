"""Picks the drawing for a policy or a log, and hands it plain data."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.plots import tables
from rlrobot.plots.cart import animate_cart
from rlrobot.plots.signals import signals_figure
from rlrobot.policy import Policy
from rlrobot.rig import Rig, load_rig

ROD_PER_PENDULUM = 1.5  # A uniform rod swings like a simple pendulum two thirds as long.


def policy_figure(policy: Policy) -> Figure:
    training = policy.training
    title = f"{policy.task_name}, {training.settings.get('algo', '')}"
    if rig := policy.rig:
        title += f", rig {rig.name}"
    if "success_rate" in training.summary:
        title += f": {training.summary['success_rate']:.1%} success on fresh episodes"
    curve = tables.Curve(
        *([getattr(point, name) for point in training.curve] for name in tables.Curve._fields)
    )
    return tables.policy_figure(title, curve, [_boxes(policy, stage) for stage in policy.stages])


def log_figure(log: Log, title: str) -> Figure:
    return signals_figure(title, log.time_s, log.signals)


def animate(log: Log, path: Path) -> None:
    signals = log.signals
    if not {"position_m", "angle_rad"} <= signals.keys():
        raise BadInput("A GIF needs the columns position_m and angle_rad. Draw a .png instead.")
    stored = log.about.get("options", {}).get("rig")
    rig = Rig.checked(stored, "the rig in the recording's sidecar") if stored else load_rig()
    animate_cart(
        log.time_s,
        signals["position_m"],
        signals["angle_rad"],
        signals.get("duty", np.zeros_like(log.time_s)),
        travel_m=rig.cart.travel_m,
        pole_m=ROD_PER_PENDULUM * rig.pole.length_m,
        path=path,
    )


def _boxes(policy: Policy, stage: Stage) -> tables.BoxTable:
    grid, features = stage.discretizer, policy.task().features
    assert isinstance(grid, Grid)
    visits = policy.training.state.get("learner.table.visits")
    if visits is None or visits.shape != stage.weights.shape:
        visits = np.ones_like(stage.weights)
    return tables.BoxTable(
        labels=[f"{name} ({unit})" if unit else name for name, unit, _ in features],
        edges=[axis * feature.scale for axis, feature in zip(grid.axes, features, strict=True)],
        actions=[", ".join(f"{value:+g}" for value in action) for action in stage.actions],
        values=stage.weights.reshape(*grid.bins, -1),
        visits=visits.reshape(*grid.bins, -1),
    )
