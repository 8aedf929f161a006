"""A world's values and actions, with the reward that learning earned on the way to them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import INK, SECOND

Curve: TypeAlias = Sequence[tuple[int, float]]  # Steps learned, and the reward of an episode.
Letters: TypeAlias = NDArray[np.str_]

MOST_LABELS, MOST_ARROWS = 16, 50  # Along a side.
VALUE_COLOURS = LinearSegmentedColormap.from_list(
    "values", ["#f4a582", "#fff9db", "#69c07f"]
).with_extremes(bad="#6c757d")
MOVES = {"U": (0, -1), "R": (1, 0), "D": (0, 1), "L": (-1, 0)}


def grid_figure(
    title: str, values: Floats, headings: Letters, marks: Letters, *, curve: Curve
) -> Figure:
    """Cells with no value are dark. A large map shows a sample of its arrows."""
    height, width = values.shape
    cell_in = min(1.1, 9.5 / width, 7.5 / height)
    figure, axes = _frame(title, max(width * cell_in + 1.3, 5.5), height * cell_in + 0.7, curve)
    image = axes.imshow(values, cmap=VALUE_COLOURS, interpolation="nearest")
    figure.colorbar(image, label="value", shrink=0.9)
    axes.set(xticks=[], yticks=[])
    labelled = max(height, width) <= MOST_LABELS
    if labelled:
        _label(axes, values, marks, bool((headings != "").any()), size=min(13 * cell_in, 12))

    stride = -(-max(height, width) // MOST_ARROWS)
    for heading, (across, down) in MOVES.items():
        rows, columns = np.multiply(np.nonzero(headings[::stride, ::stride] == heading), stride)
        length = 0.34 if labelled else 0.7 * stride
        axes.quiver(
            *(columns, rows - 0.12 * labelled, across * length, down * length),
            angles="xy",
            units="xy",
            scale_units="xy",
            scale=1,
            pivot="middle",
            width=length / 9,
            color=INK,
        )
    return figure


def states_figure(title: str, values: Floats, curve: Curve) -> Figure:
    figure, axes = _frame(title, 9.0, 3.6, curve)
    axes.plot(values, ".", color=INK)
    axes.set(xlabel="state", ylabel="value")
    axes.grid(alpha=0.3)
    return figure


def _frame(title: str, width_in: float, height_in: float, curve: Curve) -> tuple[Figure, Axes]:
    if not curve:
        figure = new_figure(width_in, height_in, title)
        return figure, figure.subplots()
    figure = new_figure(width_in, height_in + 2.2, title)
    axes, below = figure.subplots(2, height_ratios=(height_in, 2.0))
    below.plot(*zip(*curve, strict=True), marker="o", markersize=3, color=SECOND)
    below.set(xlabel="steps learned", ylabel="reward an episode,\nwhile learning", xlim=(0, None))
    below.xaxis.set_major_formatter(EngFormatter())
    below.grid(alpha=0.3)
    return figure, axes


def _label(axes: Axes, values: Floats, marks: Letters, has_arrows: bool, size: float) -> None:
    height, width = values.shape
    axes.hlines(np.arange(1, height) - 0.5, -0.5, width - 0.5, color="white")
    axes.vlines(np.arange(1, width) - 0.5, -0.5, height - 0.5, color="white")
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            place = column, row + 0.27 * has_arrows
            axes.text(*place, f"{value:z.3g}", ha="center", va="center", size=size, color=INK)
        axes.text(
            *(column - 0.43, row - 0.43, str(marks[row, column]).strip("#")),
            va="top",
            size=size,
            weight="bold",
            color="white" if np.isnan(value) else INK,
            parse_math=False,
        )
