"""Least squares on simulated output, by multiple shooting.

Each window is simulated from an initial state of its own. SciPy moves the parameters, and for
each trial the starts are solved anew (variable projection), so time grows with the rows alone.
A window that fits far worse than the rest, as when a hand touches the rig, loses its weight.

A real rig's errors are not white noise, so a parameter's spread comes from how far it moves when
one window at a time is left out (the jackknife). It is never less than the errors' size and
persistence imply, so whatever the model misses widens it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares
from scipy.special import stdtrit

from rlrobot.kernels import Floats, Ints

CONFIDENCE = 0.9
REWEIGHTINGS = 2
FEWEST_FOR_JACKKNIFE = 7  # windows; of fewer, one may hold all that is known of a parameter
OUTLYING = 3.0  # times the median window's error
HIDDEN_SHARE = 0.2  # of a disturbance's visible effect, which is taken to bias the fit
AT_BOUND, NEGLIGIBLE = 1e-4, 0.05  # shares of the spread at which a parameter is vague
DELTA = 1e-6
MOST_TRIALS = 25
MOST_START_STEPS = 6

Values: TypeAlias = Mapping[str, float]


class Unknown(NamedTuple):
    guess: float
    low: float
    high: float
    vague: float  # A spread beyond which the logs have not determined it.
    share_of: str | None = None  # The parameter of which `vague` is a share.
    fallback: float | None = None  # Its value if it is vague. With None, the fit is then useless.
    can_vanish: bool = False  # Whether a real rig can be at `low`, for all that logs can tell.

    def scale(self, values: Values) -> float:
        return self.vague * (values[self.share_of] if self.share_of else 1.0)


class Estimate(NamedTuple):
    value: float
    spread: float

    def rounded(self) -> "Estimate":
        """To the second digit of the spread, which is rounded up."""
        digits = 1 - math.floor(math.log10(self.spread))
        spread = math.ceil(self.spread * 10**digits) / 10**digits
        return Estimate(round(self.value, digits) + 0.0, spread)


@dataclass
class Shooting:
    """`simulate(values, starts)` predicts `measured`, whose windows lie between `edges`."""

    simulate: Callable[[Values, Floats], Floats]
    measured: Floats
    edges: Ints
    starts: Floats
    is_disturbed: bool = False  # By a force that is not logged, and that acts in every window.

    def settle(self, values: Values) -> Floats:
        """Move each window's start to where it fits best, and return the errors there."""
        errors = self.simulate(values, self.starts) - self.measured
        reach = np.ones(len(self.starts))
        for _ in range(MOST_START_STEPS):
            slopes = self._start_slopes(values, errors)
            steps = self._regress(slopes, errors[:, None])[..., 0]
            cost = self.totals(errors**2)
            gain = self.totals(np.einsum("ri,ri->r", slopes, self.per_row(steps)) ** 2)
            if (gain * reach <= 1e-5 * cost + 1e-20).all():
                break
            starts = self.starts - steps * reach[:, None]
            trial = self.simulate(values, starts) - self.measured
            better = self.totals(trial**2) < cost
            self.starts = np.where(better[:, None], starts, self.starts)
            errors = np.where(self.per_row(better), trial, errors)
            reach = np.where(better, 1.0, reach / 4)
        return errors

    def slopes(self, values: Values, scales: Values) -> Floats:
        """How the errors change with each parameter in `scales`, once the starts have followed."""
        base = self.simulate(values, self.starts)
        moved = ({**values, name: values[name] + DELTA * by} for name, by in scales.items())
        slopes = (
            np.column_stack([self.simulate(each, self.starts) - base for each in moved]) / DELTA
        )
        of_starts = self._start_slopes(values, base - self.measured)
        followed = np.einsum(
            "ri,rij->rj", of_starts, self.per_row(self._regress(of_starts, slopes))
        )
        return np.asarray(slopes - followed)

    def totals(self, rows: Floats) -> Floats:
        return np.add.reduceat(rows, self.edges[:-1])

    def per_row(self, windows: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(windows, np.diff(self.edges), axis=0)

    def rms(self, rows: Floats) -> Floats:
        return np.sqrt(self.totals(rows**2) / np.diff(self.edges))

    def _start_slopes(self, values: Values, errors: Floats) -> Floats:
        axes = np.eye(self.starts.shape[1])
        moved = [self.simulate(values, self.starts + DELTA * axis) for axis in axes]
        return (np.column_stack(moved) - (errors + self.measured)[:, None]) / DELTA

    def _regress(self, slopes: Floats, targets: Floats) -> Floats:
        """For each window, the least-squares coefficients of `targets` on `slopes`."""
        normal = self.totals(slopes[:, :, None] * slopes[:, None, :]) + 1e-9 * np.eye(len(slopes.T))
        products = self.totals(slopes[:, :, None] * targets[:, None, :])
        return np.asarray(np.linalg.solve(normal, products), dtype=float)


class Fit(NamedTuple):
    values: dict[str, float]  # All of them, with those held at their fallback.
    estimates: dict[str, Estimate]  # Those that the logs determine.
    vague: list[str]  # Those that they do not, and that have no fallback.
    unexplained: float  # The median window's error, as a share of its motion.
    bounded: list[str]  # Those that the logs push past a bound, and that so have no estimate.

    def widened(self, by: Values) -> "Fit":
        """With errors that every window shares, so that no scatter between them shows these."""
        estimates = {
            name: Estimate(value, math.hypot(spread, by.get(name, 0.0)))
            for name, (value, spread) in self.estimates.items()
        }
        return self._replace(estimates=estimates)


def fit(shooting: Shooting, unknowns: Mapping[str, Unknown]) -> Fit:
    """Fit every unknown. Hold the vaguest at its `fallback`, until the rest are determined."""
    values = {name: min(max(each.guess, each.low), each.high) for name, each in unknowns.items()}
    free = dict(unknowns)
    errors = shooting.settle(values)
    doubts: dict[str, float] = {}  # How wrong each held one may be, in its own scale.
    rounds = REWEIGHTINGS
    while True:
        for _ in range(rounds):
            rms = shooting.rms(errors)
            weights = shooting.per_row(1 / (1 + (rms / (OUTLYING * np.median(rms) + 1e-12)) ** 2))
            values, errors = _minimize(shooting, weights, values, free)
        scales = {name: each.scale(values) for name, each in unknowns.items()}
        slopes = shooting.slopes(values, scales) * weights[:, None]
        columns = dict(zip(unknowns, slopes.T, strict=True))
        rounds = 0
        while True:
            vagueness, _ = _spreads(shooting, columns, errors * weights, doubts)
            optional = [name for name, each in free.items() if each.fallback is not None]
            name = max(optional, key=vagueness.__getitem__, default=None)
            if name is None or vagueness[name] <= 1 or (fallback := free[name].fallback) is None:
                break
            doubts[name] = max(1.0, abs(fallback) / scales[name])
            values[name], rounds = fallback, 1
            del free[name]
        if not rounds:
            break

    bounded = []
    limited = [
        name
        for name, each in free.items()
        if min(values[name] - each.low, each.high - values[name]) < AT_BOUND * scales[name]
    ]
    for name in limited:
        others = dict.fromkeys({*limited} - {name}, 0.0)
        spreads, steps = _spreads(shooting, columns, errors * weights, doubts | others)
        if not free[name].can_vanish or abs(steps[name]) > max(spreads[name], NEGLIGIBLE):
            bounded.append(name)  # The others make up for it, by as much as they would move.
            vagueness |= {each: math.hypot(vagueness[each], step) for each, step in steps.items()}

    means = shooting.totals(shooting.measured) / np.diff(shooting.edges)
    motion = shooting.rms(shooting.measured - shooting.per_row(means))
    estimates = {
        name: Estimate(values[name], vagueness[name] * scales[name])
        for name in free
        if name not in bounded
    }
    essential = (name for name, each in free.items() if each.fallback is None)
    vague = [name for name in essential if name in bounded or not vagueness[name] <= 1]
    unexplained = float(np.median(shooting.rms(errors) / motion))
    return Fit(values, estimates, vague, unexplained, bounded)


def _minimize(
    shooting: Shooting, weights: Floats, values: Values, free: Mapping[str, Unknown]
) -> tuple[dict[str, float], Floats]:
    scales = {name: each.scale(values) for name, each in free.items()}
    scale = np.array([*scales.values()])
    accepted = shooting.starts

    def at(point: Floats) -> dict[str, float]:
        return {**values, **dict(zip(free, (point * scale).tolist(), strict=True))}

    def errors(point: Floats) -> Floats:
        shooting.starts = accepted  # A wild trial must not lead the starts astray.
        return shooting.settle(at(point)) * weights

    def slopes(point: Floats) -> Floats:
        nonlocal accepted
        accepted = shooting.starts
        return shooting.slopes(at(point), scales) * weights[:, None]

    bounds = np.array([(each.low, each.high) for each in free.values()]).T / scale
    start = np.clip(np.array([values[name] for name in free]) / scale, *bounds)
    best = least_squares(
        errors, start, slopes, bounds, ftol=1e-3, xtol=1e-7, gtol=None, max_nfev=MOST_TRIALS
    )
    shooting.starts = accepted
    return at(best.x), shooting.settle(at(best.x))


def _spreads(
    shooting: Shooting, columns: Mapping[str, Floats], errors: Floats, doubts: Values
) -> tuple[dict[str, float], dict[str, float]]:
    """Half of each free parameter's interval, with what a held one could add by being wrong.

    Then how far each would move if there were no bounds. Both are in its own scale.
    """
    free = [name for name in columns if name not in doubts]
    slopes = np.column_stack([columns[name] for name in free])
    variance = float(np.mean(errors**2)) + 1e-18
    normals = np.array([each.T @ each for each in np.split(slopes, shooting.edges[1:-1])])
    # The ridge turns a parameter with no effect into a very vague one, not a singular matrix.
    normal = normals.sum(axis=0)
    normal += (1e-4 * variance + 1e-13 * np.trace(normal)) * np.eye(len(free))
    scores, inverse = shooting.totals(slopes * errors[:, None]), np.linalg.inv(normal)
    windows = len(scores)
    without = normal - normals * (windows >= FEWEST_FOR_JACKKNIFE)
    moves = np.linalg.solve(without, (scores - scores.sum(axis=0))[..., None])[..., 0]
    jackknife = (windows - 1) * moves.var(axis=0)
    memory = max(float(np.mean(errors[1:] * errors[:-1])) / variance, 0.0)
    rows_alike = min((1 + memory) / (1 - memory + 1e-9), len(errors) / windows)
    if shooting.is_disturbed:  # It does not average out, however many rows there are.
        rows_alike = max(HIDDEN_SHARE**2 * len(errors), rows_alike)
    squares = np.maximum(jackknife, variance * rows_alike * np.diag(inverse))
    squares *= stdtrit(max(windows, FEWEST_FOR_JACKKNIFE) - 1, (1 + CONFIDENCE) / 2) ** 2
    for name, doubt in doubts.items():
        squares += (inverse @ (slopes.T @ columns[name]) * doubt) ** 2
    spreads, steps = np.sqrt(squares).tolist(), (-inverse @ scores.sum(axis=0)).tolist()
    return dict(zip(free, spreads, strict=True)), dict(zip(free, steps, strict=True))
