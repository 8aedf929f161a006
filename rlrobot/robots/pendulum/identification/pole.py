"""The pole's figures, from its answer to the cart's measured motion, whatever drove the cart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.identification.shooting import Figures, Fit, Shooting, Unknown, fit
from rlrobot.kernels import Floats
from rlrobot.rig import Rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import CartPole
from rlrobot.robots.pendulum.identification.motion import Run, Window, Windows, whole
from rlrobot.robots.pendulum.identification.replay import ANGLE, replay

LEAST_SWING_RAD = 0.01
SMOOTHING_S = 0.04
SUSPECT_SHARE = 0.03  # of the swing, left unexplained
SCALE_TOLERANCE = 1.2


class Orientation(NamedTuple):
    """How a log's angle relates to ours, and a first idea of the pole's frequency."""

    sign: float
    hanging_rad: float  # What the log reads while the pole hangs.
    frequency_rad_s: float

    def upright(self, angle_rad: Floats) -> Floats:
        return self.sign * (angle_rad - self.hanging_rad) + math.pi


def swings(runs: Sequence[Run], window: Window) -> bool:
    """Whether the pole moves, on a cart whose own motion is known."""
    run, rows = runs[window.run], window.rows
    unseen = run.position_m is None and run.duty is not None and np.ptp(run.duty[rows]) > 0
    return not (run.angle_rad is None or unseen or np.ptp(run.angle_rad[rows]) < LEAST_SWING_RAD)


def orientation(runs: Sequence[Run], windows: Sequence[Window]) -> Orientation:
    """Regress the log's angular acceleration on the sine and cosine of its angle a.

    With hanging at h: a'' = -frequency^2 (sin(a - h) - sign cos(a - h) x'' / g).
    """
    of_run = {run: _terms(runs[run]) for run in {window.run for window in windows}}
    pieces = []
    for run, rows in windows:
        first, last = np.searchsorted(runs[run].grid_s, runs[run].time_s[rows][[0, -1]])
        pieces.append(of_run[run][first:last])
    terms = np.concatenate(pieces)
    target, terms = terms[:, 0], terms[:, 1:]
    weights = np.ones(len(target))
    for _ in range(10):  # Towards least absolute errors, since a hand may have held the pole.
        solution = np.linalg.lstsq(terms * weights[:, None], target * weights, rcond=1e-9)[0]
        errors = np.abs(terms @ solution - target)
        weights = 1 / np.sqrt(errors + np.median(errors) + 1e-12)
    sin, cos, pushed_sin, pushed_cos = solution
    hanging = math.atan2(cos, -sin)
    push = pushed_sin * math.sin(hanging) + pushed_cos * math.cos(hanging)
    return Orientation(-1.0 if push < 0 else 1.0, hanging, math.hypot(sin, cos) ** 0.5)


def upright_angles(runs: Sequence[Run], angle_rad: Floats) -> Floats:
    """Angles of the log that has these runs, as ours. A pole that never moves is left as it is."""
    windows = [window for window in whole(runs) if swings(runs, window)]
    return orientation(runs, windows).upright(angle_rad) if windows else angle_rad


def _terms(run: Run) -> Floats:
    assert run.angle_rad is not None
    angle = run.on_grid(run.angle_rad)
    position = np.zeros_like(angle) if run.position_m is None else run.on_grid(run.position_m)
    period_s = run.grid_s[1] - run.grid_s[0]
    swing, push = (np.pad(np.diff(each, 2), 1, "edge") / period_s**2 for each in (angle, position))
    sin, cos = np.sin(angle), np.cos(angle)
    terms = (swing, sin, cos, sin * push / GRAVITY_M_S2, cos * push / GRAVITY_M_S2)
    return np.column_stack([run.smoothed(term, SMOOTHING_S) for term in terms])


def fit_pole(runs: Sequence[Run], windows: Sequence[Window], rig: Rig) -> tuple[Fit, list[Run]]:
    """The fit, and the runs with their angle as ours: 0 upright, positive toward +x."""
    found = {
        log: orientation(runs, [each for each in windows if runs[each.run].log == log])
        for log in sorted({runs[window.run].log for window in windows})
    }
    runs = [_turned(run, found.get(run.log)) for run in runs]
    frequency = max(float(np.median([each.frequency_rad_s for each in found.values()])), 0.5)
    unknowns = {
        "frequency_rad_s": Unknown(frequency, 0.5, 30.0, 0.1, "frequency_rad_s"),
        "damping_per_s": Unknown(0.05, 0.0, 19.0, 0.1, "frequency_rad_s", rig.pole.damping_per_s),
    } | {_zero(log): Unknown(0.0, -math.pi, math.pi, 1.0, None, 0.0) for log in found}
    result = fit(carried_pole(Windows(runs, windows)), unknowns)
    if not result.unexplained < SUSPECT_SHARE:
        _check_scale(carried_pole(Windows(runs, windows)), unknowns, result)
    zeros = {log: result.figures[_zero(log)] for log in found}
    return result, [
        run if run.angle_rad is None else replace(run, angle_rad=run.angle_rad - zeros[run.log])
        for run in runs
    ]


def _check_scale(shooting: Shooting, unknowns: Mapping[str, Unknown], scaled: Fit) -> None:
    """Gravity fixes how far a pole swings for each metre of the cart's. Wrong units break that."""
    free = fit(shooting, {**unknowns, "response": Unknown(1.0, 1e-4, 1e4, 0.2, "response")})
    response = free.figures["response"]
    is_better = not free.vague and free.unexplained < scaled.unexplained / 2
    if is_better and not 1 / SCALE_TOLERANCE < response < SCALE_TOLERANCE:
        raise BadInput(
            f"The pole swings {response:.3g} times as far as the cart's motion can make it. Check "
            "the units of --time, --position and --angle, or the rig's counts_per_m."
        )


def carried_pole(windows: Windows) -> Shooting:
    """The pole on a cart that accelerates just as it is told: gain 1, and nothing else."""
    acceleration = windows.steps(Run.acceleration)
    starts = angles_and_rates(windows)[windows.edges[:-1]]

    def simulate(figures: Figures, starts: Floats) -> Floats:
        pole = figures["frequency_rad_s"], figures["damping_per_s"]
        model = CartPole(0.0, figures.get("response", 1.0), 0.0, 0.0, *pole, 0.0, math.inf)
        zeros = np.array([figures.get(_zero(log), 0.0) for log in windows.logs])
        states = np.pad(starts, ((0, 0), (ANGLE, 0)))
        states[:, ANGLE] -= zeros
        angles = replay(model, acceleration, windows.time_s, windows.edges, states)[:, ANGLE]
        return np.asarray(angles + np.repeat(zeros, np.diff(windows.edges)))

    return Shooting(simulate, windows.gather(lambda run: run.angle_rad), windows.edges, starts)


def angles_and_rates(windows: Windows) -> Floats:
    """As measured. A pole that was not logged is taken to hang still."""
    angles = windows.gather(lambda run: run.angle_rad)
    rates = windows.gather(
        lambda run: None if run.angle_rad is None else run.rate_of(run.angle_rad)
    )
    return np.column_stack([np.nan_to_num(angles, nan=math.pi), np.nan_to_num(rates)])


def _turned(run: Run, found: Orientation | None) -> Run:
    if found is None or run.angle_rad is None:
        return replace(run, angle_rad=None)
    return replace(run, angle_rad=found.upright(run.angle_rad))


def _zero(log: int) -> str:
    return f"zero of log {log}"
