"""Logs as runs of unbroken motion, and runs as short windows."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.kernels import Floats, Ints

PERIODS_S = (5e-5, 0.125)
FINEST_GRID_S = 0.004
FEWEST_ROWS = 5
SHORTEST_WINDOW_S = 0.25
SPIKE_STEPS = 5
RATE_SMOOTHING_S = 0.008
MARGIN_S = 0.2  # Longer than any delay, so that a window knows every input that acts on it.


class Steps(NamedTuple):
    """An input that holds each level from its time until the next."""

    time_s: Floats
    levels: Floats


@dataclass(frozen=True, eq=False)
class Run:
    """Rows with no gap between them. Angles are unwrapped."""

    log: Log
    time_s: Floats
    signals: dict[str, Floats]

    def with_signal(self, name: str, values: Floats | None) -> "Run":
        """A copy in which the signal is replaced, or with None left out."""
        others = {key: each for key, each in self.signals.items() if key != name}
        return replace(self, signals=others if values is None else others | {name: values})

    def whole(self) -> "Window":
        return Window(self, slice(0, len(self.time_s)))

    @cached_property
    def grid_s(self) -> Floats:
        """Even times, for derivatives: a logger's own may come in bursts."""
        first, last = self.time_s[[0, -1]]
        period_s = max(float(np.median(np.diff(self.time_s))), FINEST_GRID_S)
        return np.linspace(first, last, max(round((last - first) / period_s) + 1, FEWEST_ROWS))

    def on_grid(self, name: str) -> Floats:
        return np.interp(self.grid_s, self.time_s, self.signals[name])

    def smoothed(self, gridded: Floats, seconds: float) -> Floats:
        width = seconds / (self.grid_s[1] - self.grid_s[0])
        return np.asarray(gaussian_filter1d(gridded, width, mode="nearest"))

    def denoised(self, name: str, rate_noise: float) -> Floats:
        """On the grid, smoothed just until noise and rounding leave `rate_noise` in its rate."""
        values, period_s = self.on_grid(name), self.grid_s[1] - self.grid_s[0]
        levels = np.diff(np.unique(self.signals[name]))
        rounding = levels.min() / math.sqrt(12) if len(levels) else 0.0
        # The median size of a fourth difference of white noise is 5.64 standard deviations.
        noise = max(rounding, float(np.median(np.abs(np.diff(values, 4)))) / 5.64)
        seconds = (noise**2 * period_s / (4 * math.sqrt(math.pi) * rate_noise**2)) ** (1 / 3)
        smooth = self.smoothed(values, seconds + 1e-6)
        return smooth + self.smoothed(values - smooth, seconds + 1e-6)  # Gives slow motion back.

    def rate_of(self, name: str) -> Floats:
        rate = self.smoothed(np.gradient(self.on_grid(name), self.grid_s), RATE_SMOOTHING_S)
        return np.interp(self.time_s, self.grid_s, rate)


class Window(NamedTuple):
    run: Run
    rows: slice

    @property
    def time_s(self) -> Floats:
        return self.run.time_s[self.rows]

    def signal(self, name: str) -> Floats:
        """NaN if the run lacks it."""
        values = self.run.signals.get(name)
        return np.full(len(self.time_s), np.nan) if values is None else values[self.rows]


class Batch:
    """Windows laid end to end on one clock, so that one call simulates them all."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self.windows = windows
        times = [window.time_s for window in windows]
        self.edges: Ints = np.cumsum([0, *map(len, times)])
        self._spans = [(each[0] - MARGIN_S, each[-1] + MARGIN_S) for each in times]
        slots = np.cumsum([0.0, *(last - first + MARGIN_S for first, last in self._spans)])
        self._shifts = [slot - first for slot, (first, _) in zip(slots, self._spans, strict=False)]
        self.time_s = np.concatenate([*map(np.add, times, self._shifts)])

    def signal(self, name: str) -> Floats:
        return np.concatenate([window.signal(name) for window in self.windows])

    def with_rate(self, name: str, missing: float = math.nan) -> Floats:
        """Columns of a signal and its rate. Where a run lacks it, it rests at `missing`."""
        rate_of = cache(lambda run: run.rate_of(name) if name in run.signals else 0 * run.time_s)
        rates = np.concatenate([rate_of(run)[rows] for run, rows in self.windows])
        return np.column_stack([np.nan_to_num(self.signal(name), nan=missing), rates])

    def steps(self, input_of: Callable[[Run], Steps]) -> Steps:
        input_of, times, levels = cache(input_of), [], []
        for (run, _), span, shift in zip(self.windows, self._spans, self._shifts, strict=True):
            steps = input_of(run)
            first, stop = np.maximum(np.searchsorted(steps.time_s, span, side="right"), 1)
            times.append(np.r_[span[0], steps.time_s[first:stop]] + shift)
            levels.append(steps.levels[first - 1 : stop])
        return Steps(np.concatenate(times), np.concatenate(levels))


def runs_of(log: Log, sensors: Collection[str], inputs: Collection[str]) -> list[Run]:
    """The runs that are long enough to use, with those of these signals that the log has."""
    signals = {name: log.signals[name] for name in (*sensors, *inputs) if name in log.signals}
    log = replace(log, signals=signals).complete()
    if len(log.time_s) < FEWEST_ROWS:
        raise BadInput(
            f"{log.path} has only {len(log.time_s)} complete rows. Record a few seconds."
        )
    period_s = np.median(np.diff(log.time_s))
    if not PERIODS_S[0] <= period_s <= PERIODS_S[1]:
        raise BadInput(
            f"The rows of {log.path} are {period_s:.3g} s apart, and a fit needs {PERIODS_S[0]:g} "
            f"to {PERIODS_S[1]:g} s. Check the column and the unit of --time."
        )
    runs = []
    for part in map(log.only, log.runs()):
        time_s = part.time_s - part.time_s[0]
        if len(time_s) >= FEWEST_ROWS and time_s[-1] >= SHORTEST_WINDOW_S:
            cleaned = {
                name: _without_spikes(part.signals[name], is_angle=name.endswith("_rad"))
                for name in signals.keys() & sensors
            }
            runs.append(Run(log, time_s, part.signals | cleaned))
    if not runs:
        raise BadInput(
            f"{log.path} never goes {SHORTEST_WINDOW_S} s without a gap in time. Record more."
        )
    return runs


def cut(windows: Iterable[Window], seconds: float) -> list[Window]:
    """Pieces of `seconds`, and each window's remainder unless it is too short to use."""
    pieces = []
    for window in windows:
        time_s, start = window.time_s, window.rows.start
        edges = np.searchsorted(time_s, np.arange(time_s[0], time_s[-1], seconds) - 1e-9)
        for first, stop in pairwise([*edges.tolist(), len(time_s)]):
            if stop - first >= FEWEST_ROWS and time_s[stop - 1] - time_s[first] > SHORTEST_WINDOW_S:
                pieces.append(Window(window.run, slice(start + first, start + stop)))
    return pieces


def _without_spikes(values: Floats, is_angle: bool) -> Floats:
    """A lone value far from both its neighbours is a garbled line, and takes their middle."""

    def change(rows: int) -> Floats:
        steps = values[rows:] - values[:-rows]
        return (steps + math.pi) % math.tau - math.pi if is_angle else steps

    steps, across = np.abs(change(1)), change(2)
    far = SPIKE_STEPS * np.percentile(steps[steps > 0], 90) if steps.any() else 0.0
    is_spike = (steps[:-1] > far) & (steps[1:] > far) & (np.abs(across) < far)
    inner = np.where(is_spike, values[:-2] + across / 2, values[1:-1])
    cleaned = np.concatenate([values[:1], inner, values[-1:]])
    return np.unwrap(cleaned) if is_angle else cleaned
