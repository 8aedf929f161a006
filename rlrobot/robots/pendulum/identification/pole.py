"""The pole's parameters, from its response to the cart's measured motion, whatever drove it."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.identification.holdout import Prediction, leads_of
from rlrobot.identification.runs import Batch, Run, Window
from rlrobot.identification.shooting import Fit, Shooting, Unknown, Values, fit
from rlrobot.kernels import Floats
from rlrobot.rig import Rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import CartPole
from rlrobot.robots.pendulum.identification.motion import acceleration_steps, cart_runs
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


def swings(window: Window) -> bool:
    """Whether the pole moves, on a cart whose own motion is known."""
    unseen = "position_m" not in window.run.signals and np.ptp(window.signal("duty")) > 0
    return bool(not unseen and np.ptp(window.signal("angle_rad")) >= LEAST_SWING_RAD)


def orientation(windows: Sequence[Window]) -> Orientation:
    """Regress the log's angular acceleration on the sine and cosine of its angle a.

    With hanging at h: a'' = -frequency^2 (sin(a - h) - sign cos(a - h) x'' / g).
    """
    terms_of, pieces = cache(_terms), []
    for window in windows:
        first, last = np.searchsorted(window.run.grid_s, window.time_s[[0, -1]])
        pieces.append(terms_of(window.run)[first:last])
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


def upright_angles(log: Log) -> Floats:
    """Another logger's angles as ours. A pole that never moves is left as it is."""
    windows = [run.whole() for run in cart_runs(log) if swings(run.whole())]
    angle_rad = log.signals["angle_rad"]
    return orientation(windows).upright(angle_rad) if windows else angle_rad


def _terms(run: Run) -> Floats:
    angle = run.on_grid("angle_rad")
    position = run.on_grid("position_m") if "position_m" in run.signals else np.zeros_like(angle)
    period_s = run.grid_s[1] - run.grid_s[0]
    swing, push = (np.pad(np.diff(each, 2), 1, "edge") / period_s**2 for each in (angle, position))
    sin, cos = np.sin(angle), np.cos(angle)
    terms = (swing, sin, cos, sin * push / GRAVITY_M_S2, cos * push / GRAVITY_M_S2)
    return np.column_stack([run.smoothed(term, SMOOTHING_S) for term in terms])


def fit_pole(windows: Sequence[Window], rig: Rig) -> tuple[Fit, Callable[[Run], Run]]:
    """The fit, and what gives a run our angle: 0 upright, positive toward +x."""
    logs = dict.fromkeys(each.run.log for each in windows)
    found = {log: orientation([each for each in windows if each.run.log is log]) for log in logs}

    @cache
    def turned(run: Run, zero: float = 0.0) -> Run:
        angle_rad = found[run.log].upright(run.signals["angle_rad"]) if run.log in found else None
        return run.with_signal("angle_rad", None if angle_rad is None else angle_rad - zero)

    batch = Batch([Window(turned(run), rows) for run, rows in windows])
    frequency = max(float(np.median([each.frequency_rad_s for each in found.values()])), 0.5)
    unknowns = {
        "frequency_rad_s": Unknown(frequency, 0.5, 30.0, 0.1, "frequency_rad_s"),
        "damping_per_s": Unknown(0.05, 0.0, 19.0, 0.1, "frequency_rad_s", rig.pole.damping_per_s),
    } | {_zero(log): Unknown(0.0, -math.pi, math.pi, 1.0, None, 0.0) for log in found}
    result = fit(carried_pole(batch), unknowns)
    if not result.unexplained < SUSPECT_SHARE:
        _check_scale(carried_pole(batch), unknowns, result)
    return result, lambda run: turned(run, result.values.get(_zero(run.log), 0.0))


def _check_scale(shooting: Shooting, unknowns: Mapping[str, Unknown], scaled: Fit) -> None:
    """Gravity fixes how far a pole swings for each metre of the cart's. Wrong units break that."""
    free = fit(shooting, {**unknowns, "response": Unknown(1.0, 1e-4, 1e4, 0.2, "response")})
    response = free.values["response"]
    is_better = not free.vague and free.unexplained < scaled.unexplained / 2
    if is_better and not 1 / SCALE_TOLERANCE < response < SCALE_TOLERANCE:
        raise BadInput(
            f"The pole swings {response:.3g} times as far as the cart's motion can make it. Check "
            "the units of --time, --position and --angle, or the rig's counts_per_m."
        )


def predict_pole(stretches: Sequence[Window], values: Values) -> Prediction:
    """The pole, from the cart's measured motion."""
    whole, lead = Batch(stretches), carried_pole(leads_of(stretches))
    lead.settle(values)
    return Prediction("angle_rad", whole, carried_pole(whole).simulate(values, lead.starts))


def carried_pole(batch: Batch) -> Shooting:
    """The pole on a cart whose input is its measured acceleration."""
    acceleration, swing = batch.steps(acceleration_steps), batch.with_rate("angle_rad")
    zero_names = [_zero(run.log) for run, _ in batch.windows]

    def simulate(values: Values, starts: Floats) -> Floats:
        pole = values["frequency_rad_s"], values["damping_per_s"]
        model = CartPole(0.0, values.get("response", 1.0), 0.0, 0.0, *pole, 0.0, math.inf)
        zeros = np.array([values.get(name, 0.0) for name in zero_names])
        states = np.pad(starts, ((0, 0), (ANGLE, 0)))
        states[:, ANGLE] -= zeros
        angles = replay(model, acceleration, batch, states)[:, ANGLE]
        return np.asarray(angles + np.repeat(zeros, np.diff(batch.edges)))

    return Shooting(simulate, swing[:, 0], batch.edges, swing[batch.edges[:-1]])


def _zero(log: Log) -> str:
    return f"zero of {log.path}"
