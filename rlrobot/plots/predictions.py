"""Measured signals against a model's predictions of them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from rlrobot.identification.holdout import LEAD_S, Prediction
from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import ACCENT, FAINT, INK, SECOND

MOST_STRETCHES = 8
SPACE_S = 0.2


def predictions_figure(title: str, signals: Sequence[Prediction]) -> Figure:
    """Each signal above its error. Grey marks the lead, from which a prediction takes its start."""
    figure = new_figure(11, 0.8 + 3.2 * len(signals), title)
    figure.set_layout_engine(None)  # Measuring the labels would take longer than the fit.
    margin = 0.55 / figure.get_figheight()
    figure.subplots_adjust(left=0.11, right=0.99, bottom=margin, top=1 - margin, hspace=0.1)
    rows = figure.subplots(2 * len(signals), sharex=True, height_ratios=(2, 1) * len(signals))
    for signal, top, bottom in zip(signals, rows[::2], rows[1::2], strict=True):
        stretches, (unit, scale), offset_s = signal.stretches(), signal.shown_unit, 0.0
        count = len(stretches)
        for at in np.linspace(0, count - 1, min(count, MOST_STRETCHES)).round().astype(int):
            time_s, measured, predicted = stretches[at]
            top.plot(time_s + offset_s, measured * scale, color=INK, linewidth=2)
            top.plot(time_s + offset_s, predicted * scale, color=ACCENT, linewidth=1)
            bottom.plot(time_s + offset_s, (predicted - measured) * scale, color=SECOND, lw=0.8)
            top.axvspan(offset_s, offset_s + LEAD_S, color=FAINT, alpha=0.3, linewidth=0)
            offset_s += time_s[-1] + SPACE_S
        top.set_ylabel(f"{signal.signal.rpartition('_')[0]} ({unit})")
        bottom.set_ylabel(f"error\nRMS {signal.rms * scale:.2g}")
        for axes in (top, bottom):
            axes.grid(alpha=0.3)
    rows[0].legend(
        ["measured", "predicted"],
        loc="lower right",
        bbox_to_anchor=(1, 0.98),
        frameon=False,
        ncols=2,
    )
    rows[-1].set_xlabel("time (s), stretches side by side")
    return figure
