"""Logs as runs of unbroken motion, and runs as short windows."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from rlrobot.devices.deliveries import GRACE_S
from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.kernels import Floats, Ints
from rlrobot.robots.pendulum.identification.replay import Steps

SIGNALS = ("position_m", "angle_rad", "duty")
PERIODS_S = (5e-5, 0.125)
SHORTEST_TICK_S = 0.01  # of the board
FINEST_GRID_S = 0.004
LONGEST_RAIL_M = 11.0
FEWEST_ROWS = 5
SHORTEST_WINDOW_S = 0.25
SPIKE_STEPS = 5
RATE_SMOOTHING_S = 0.008
MARGIN_S = 0.2  # Longer than any delay, so that a window knows every input that acts on it.


@dataclass(frozen=True, eq=False)
class Run:
    """Rows with no gap between them. The angle is unwrapped. What the log lacks is None."""

    log: int
    time_s: Floats
    position_m: Floats | None
    angle_rad: Floats | None
    duty: Floats | None
    lease_s: float = math.inf  # A command ends after this long, unless another follows.

    @cached_property
    def grid_s(self) -> Floats:
        """Even times, for derivatives: a logger's own may come in bursts."""
        first, last = self.time_s[[0, -1]]
        period_s = max(float(np.median(np.diff(self.time_s))), FINEST_GRID_S)
        return np.linspace(first, last, max(round((last - first) / period_s) + 1, FEWEST_ROWS))

    def on_grid(self, values: Floats) -> Floats:
        return np.interp(self.grid_s, self.time_s, values)

    def smoothed(self, gridded: Floats, seconds: float) -> Floats:
        width = seconds / (self.grid_s[1] - self.grid_s[0])
        return np.asarray(gaussian_filter1d(gridded, width, mode="nearest"))

    def rate_of(self, values: Floats) -> Floats:
        rate = self.smoothed(np.gradient(self.on_grid(values), self.grid_s), RATE_SMOOTHING_S)
        return np.interp(self.time_s, self.grid_s, rate)

    def acceleration(self) -> Steps:
        """Steps of acceleration that take the cart through every position on the grid."""
        if self.position_m is None:
            return Steps(self.time_s[:1], np.zeros(1))
        path = make_interp_spline(self.grid_s, self.on_grid(self.position_m), k=2)
        knots = path.t[2:-2]
        return Steps(knots[:-1], path((knots[:-1] + knots[1:]) / 2, nu=2))

    @property
    def begins_at_rest(self) -> bool:
        return self.position_m is not None and self.position_m[0] == self.position_m[1]

    def drive(self) -> Steps:
        assert self.duty is not None
        before = 0.0 if self.begins_at_rest else self.duty[0]
        lapsed = np.flatnonzero(np.diff(self.time_s) > self.lease_s)
        time_s = np.insert(self.time_s, lapsed + 1, self.time_s[lapsed] + self.lease_s)
        duty = np.insert(self.duty, lapsed + 1, 0.0)
        changes = np.diff(duty, prepend=before) != 0
        return Steps(np.r_[-math.inf, time_s[changes]], np.r_[before, duty[changes]])


class Window(NamedTuple):
    run: int
    rows: slice


class Windows:
    """Windows of several runs, laid end to end on one clock so that one call replays them all."""

    def __init__(self, runs: Sequence[Run], windows: Sequence[Window]) -> None:
        self._runs, self._windows = runs, windows
        times = [runs[run].time_s[rows] for run, rows in windows]
        self.edges: Ints = np.cumsum([0, *map(len, times)])
        self._spans = [(each[0] - MARGIN_S, each[-1] + MARGIN_S) for each in times]
        slots = np.cumsum([0.0, *(last - first + MARGIN_S for first, last in self._spans)])
        self._shifts = [slot - first for slot, (first, _) in zip(slots, self._spans, strict=False)]
        self.time_s = np.concatenate([*map(np.add, times, self._shifts)])
        self.logs = np.array([runs[run].log for run, _ in windows])
        self.at_rest = np.array([not at.start and runs[run].begins_at_rest for run, at in windows])

    def gather(self, signal: Callable[[Run], Floats | None]) -> Floats:
        """A signal at every row, and NaN where a run lacks it."""
        of_run = {run: signal(self._runs[run]) for run in {run for run, _ in self._windows}}
        return np.concatenate(
            [
                np.full(rows.stop - rows.start, np.nan) if (at := of_run[run]) is None else at[rows]
                for run, rows in self._windows
            ]
        )

    def steps(self, signal: Callable[[Run], Steps]) -> Steps:
        of_run = {run: signal(self._runs[run]) for run in {run for run, _ in self._windows}}
        times, levels = [], []
        for (run, _), span, shift in zip(self._windows, self._spans, self._shifts, strict=True):
            steps = of_run[run]
            first, stop = np.maximum(np.searchsorted(steps.time_s, span, side="right"), 1)
            times.append(np.r_[span[0], steps.time_s[first:stop]] + shift)
            levels.append(steps.levels[first - 1 : stop])
        return Steps(np.concatenate(times), np.concatenate(levels))


def runs_of(log: Log, index: int, name: str) -> list[Run]:
    """The runs that are long enough to use, after a check that the units can be right."""
    signals = {key: log.signals[key] for key in SIGNALS if key in log.signals}
    if not signals.keys() - {"duty"}:
        raise BadInput(
            f"Name the cart's position or the pole's angle in {name}, as in --position x:cm or "
            f"--angle theta:deg. Its other columns are: {', '.join(log.signals)}."
        )
    log = Log(log.time_s, signals, log.about).complete()
    if len(log.time_s) < FEWEST_ROWS:
        raise BadInput(f"{name} has only {len(log.time_s)} complete rows. Record a few seconds.")
    _check_units(log, name)
    runs = []
    for rows in log.runs():
        time_s = log.time_s[rows]
        if len(time_s) >= FEWEST_ROWS and time_s[-1] - time_s[0] >= SHORTEST_WINDOW_S:
            position, angle, duty = (
                log.signals[key][rows] if key in signals else None for key in SIGNALS
            )
            position = None if position is None else _without_spikes(position)
            angle = None if angle is None else np.unwrap(_without_spikes(angle, math.tau))
            runs.append(Run(index, time_s - time_s[0], position, angle, duty, _lease_s(log)))
    if not runs:
        raise BadInput(
            f"{name} never goes {SHORTEST_WINDOW_S} s without a gap in time. Record more."
        )
    return runs


def missed_share(log: Log) -> float:
    """The share of its ticks that have no row, for a log that was written once a tick."""
    steps = np.concatenate([np.diff(log.time_s[rows]) for rows in log.runs()])
    if not len(steps):
        return 0.0
    # Parted from its sidecar, a recording still has its rows on whole ticks.
    ticks = steps / (period_s := _period_s(log) or steps.min())
    is_ticking = period_s > 0.999 * SHORTEST_TICK_S and np.allclose(ticks, ticks.round())
    return float(1 - len(ticks) / ticks.round().sum()) if is_ticking else 0.0


def _period_s(log: Log) -> float | None:
    period_s = log.about.get("period_s")
    return period_s if isinstance(period_s, float) and 0 < period_s < math.inf else None


def _lease_s(log: Log) -> float:
    """The board brakes when the host misses a tick, unless it runs the policy itself."""
    period_s = _period_s(log)
    is_hosted = str(log.about.get("port")).lower() != "sim" and not log.about.get("onboard")
    return period_s + GRACE_S if period_s and is_hosted else math.inf


def whole(runs: Sequence[Run]) -> list[Window]:
    return [Window(at, slice(0, len(run.time_s))) for at, run in enumerate(runs)]


def cut(runs: Sequence[Run], windows: Iterable[Window], seconds: float) -> list[Window]:
    """Pieces of `seconds`, and each window's remainder unless it is too short to use."""
    pieces = []
    for run, rows in windows:
        time_s = runs[run].time_s[rows]
        edges = np.searchsorted(time_s, np.arange(time_s[0], time_s[-1], seconds) - 1e-9)
        for first, stop in pairwise([*edges.tolist(), len(time_s)]):
            if stop - first >= FEWEST_ROWS and time_s[stop - 1] - time_s[first] > SHORTEST_WINDOW_S:
                pieces.append(Window(run, slice(rows.start + first, rows.start + stop)))
    return pieces


def _without_spikes(values: Floats, turn: float | None = None) -> Floats:
    """A lone value far from both its neighbours is a garbled line, and takes their middle."""

    def change(rows: int) -> Floats:
        steps = values[rows:] - values[:-rows]
        return (steps + turn / 2) % turn - turn / 2 if turn else steps

    steps, across = np.abs(change(1)), change(2)
    if not steps.any():
        return values
    far = SPIKE_STEPS * np.percentile(steps[steps > 0], 90)
    is_spike = (steps[:-1] > far) & (steps[1:] > far) & (np.abs(across) < far)
    inner = np.where(is_spike, values[:-2] + across / 2, values[1:-1])
    return np.concatenate([values[:1], inner, values[-1:]])


def _check_units(log: Log, name: str) -> None:
    period_s = np.median(np.diff(log.time_s))
    if not PERIODS_S[0] <= period_s <= PERIODS_S[1]:
        raise BadInput(
            f"The rows of {name} are {period_s:.3g} s apart, and a fit needs {PERIODS_S[0]:g} to "
            f"{PERIODS_S[1]:g} s. Check the column and the unit of --time."
        )
    nothing = np.zeros(2)
    low, high = np.percentile(log.signals.get("position_m", nothing), [1, 99])
    if high - low > LONGEST_RAIL_M:
        raise BadInput(
            f"The cart in {name} covers {high - low:.4g} m. Check the unit of --position."
        )
    if (duty := np.percentile(np.abs(log.signals.get("duty", nothing)), 99.9)) > 1.01:
        raise BadInput(
            f"The input in {name} reaches {duty:.4g} times its full scale. "
            "Give the value that means full power, as in --input pwm:255."
        )
