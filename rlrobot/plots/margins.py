"""Success against each parameter of a rig."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import ACCENT, INK, SECOND


class Sweep(NamedTuple):
    """Multiplied by `scale`, values are in `unit`."""

    label: str
    unit: str
    scale: float
    nominal: float
    values: Sequence[float]
    success_rates: Sequence[float]
    holds: tuple[float, float] | None


def margins_figure(title: str, sweeps: Sequence[Sweep], fit_rate: float) -> Figure:
    rows = (len(sweeps) + 1) // 2
    figure = new_figure(10, 0.5 + 3 * rows, title)
    panels = figure.subplots(rows, 2, sharey=True, squeeze=False)
    for axes, sweep in zip(panels.flat, sweeps, strict=False):
        label, unit, scale, nominal, values, rates, holds = sweep
        holds = holds and (holds[0] * scale, holds[1] * scale)
        unit = unit.replace("^2", "²")
        axes.plot([value * scale for value in values], rates, ".-", color=INK, linewidth=1)
        axes.axvline(nominal * scale, color=ACCENT, label="the rig")
        if holds:
            axes.axvspan(*holds, color=SECOND, alpha=0.15, label=f"{fit_rate:.0%} success or more")
        verdict = f"holds from {holds[0]:.3g} to {holds[1]:.3g} {unit}" if holds else "no margin"
        axes.set_title(verdict, fontsize="medium")
        axes.set(xlabel=f"{label} ({unit})", ylim=(-0.04, 1.04))
        axes.yaxis.set_major_formatter(PercentFormatter(1.0))
        axes.grid(alpha=0.3)
    for axes in panels[:, 0]:
        axes.set_ylabel("success")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=2,
        frameon=False,
    )
    return figure
