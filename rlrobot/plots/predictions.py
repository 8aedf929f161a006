"""Measured signals against a model's predictions of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import ACCENT, FAINT, INK, SECOND

MOST_STRETCHES = 8
SPACE_S = 0.2


class Stretches(NamedTuple):
    """One signal over several stretches, each with its time from 0."""

    label: str
    time_s: Sequence[Floats]
    measured: Sequence[Floats]
    predicted: Sequence[Floats]
    rms: float


def predictions_figure(title: str, signals: Sequence[Stretches], lead_s: float) -> Figure:
    """Each signal above its error. Grey marks the lead, from which a prediction takes its start."""
    figure = new_figure(11, 0.8 + 3.2 * len(signals), title)
    rows = figure.subplots(2 * len(signals), sharex=True, height_ratios=(2, 1) * len(signals))
    for signal, top, bottom in zip(signals, rows[::2], rows[1::2], strict=True):
        count, offset_s = len(signal.time_s), 0.0
        for at in np.linspace(0, count - 1, min(count, MOST_STRETCHES)).round().astype(int):
            time_s = signal.time_s[at] + offset_s
            top.plot(time_s, signal.measured[at], color=INK, linewidth=2)
            top.plot(time_s, signal.predicted[at], color=ACCENT, linewidth=1)
            bottom.plot(time_s, signal.predicted[at] - signal.measured[at], color=SECOND, lw=0.8)
            top.axvspan(offset_s, offset_s + lead_s, color=FAINT, alpha=0.3, linewidth=0)
            offset_s = time_s[-1] + SPACE_S
        top.set_ylabel(signal.label)
        bottom.set_ylabel(f"error\nRMS {signal.rms:.2g}")
        for axes in (top, bottom):
            axes.grid(alpha=0.3)
    rows[0].legend(["measured", "predicted"], loc="best", ncols=2)
    rows[-1].set_xlabel("time (s), stretches side by side")
    return figure
