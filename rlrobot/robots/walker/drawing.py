"""Walkers: an animation, or a film strip with a phase portrait."""

import math

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.plots.scene import Drawing
from rlrobot.policy import Policy
from rlrobot.robots.walker.dynamics import Drive, State, advance, compass_gait_of
from rlrobot.robots.walker.parameters import Walker
from rlrobot.robots.walker.scene import Build, Walking, walker_figure
from rlrobot.robots.walker.walk import Walk, WalkOptions
from rlrobot.workflows.drawings import Request, Shown, general

PICTURED_S = 12.0  # Of a run, unless more is asked for.
MAX_PICTURED_S = 120.0
SAMPLE_S = 0.01
COLUMNS = Walking._fields[1:]
TORQUES = {"hip": "hip_n_m", "ankle": "ankle_n_m"}


def drawing(task: Walk) -> Drawing:
    return _build(task.walker).scene


def draw_policy(policy: Policy, request: Request) -> Shown:
    log = general.simulated_run(policy, request._replace(seconds=_seconds(request)))
    return draw_log(log, general.title_of(policy), request)


def draw_log(log: Log, title: str, request: Request) -> Shown:
    if not set(COLUMNS) <= log.signals.keys():
        return general.draw_log(log, title, request)
    log = log.between(0.0, _seconds(request))
    stored = log.about.get("options", {})
    walker = Walk(WalkOptions.checked(stored, "the walker in the recording's sidecar")).walker
    run, build = _between_rows(log, walker), _build(walker)
    if request.animated:
        return general.animate(build.scene, run._asdict(), request)
    torques = {
        motor: (log.time_s, log.signals[column])
        for motor, column in TORQUES.items()
        if column in log.signals
    }
    return request.picture(walker_figure(title, run, build, torques))


def _build(walker: Walker) -> Build:
    foot, slope_rad = walker.foot, math.radians(walker.ground.slope_deg)
    return Build(walker.body.leg_m, foot.heel_m, foot.toe_m, slope_rad)


def _seconds(request: Request) -> float:
    if math.isinf(request.seconds):
        return PICTURED_S
    if request.seconds > MAX_PICTURED_S:
        raise BadInput(
            f"A walker's picture covers {MAX_PICTURED_S:g} s at most. Pick them with --start-s."
        )
    return request.seconds


def _between_rows(log: Log, walker: Walker) -> Walking:
    """Rows are too far apart to draw a step from, so simulate on from each to the next."""
    model, idle = compass_gait_of(walker), np.zeros_like(log.time_s)
    torques = [log.signals.get(column, idle) for column in TORQUES.values()]
    rows = np.column_stack([log.time_s, *(log.signals[name] for name in COLUMNS), *torques])
    if not (np.abs(rows[:, 1:]) < 1e9).all() or (np.diff(log.time_s) <= 0).any():
        raise BadInput("The recording has cells with no number, or its time does not rise.")
    samples = []
    for (time_s, *sensors, hip, ankle), next_s in zip(rows.tolist(), log.time_s[1:], strict=False):
        count = max(round((next_s - time_s) / SAMPLE_S), 1)
        state, step_s = State(*sensors), float(next_s - time_s) / count
        for sample in range(count):
            samples.append((time_s + sample * step_s, *state[: len(COLUMNS)]))
            state = advance(model, state, Drive(hip, ankle, 0.0), step_s)
    return Walking(*np.array([*samples, rows[-1, : len(Walking._fields)]]).T)
