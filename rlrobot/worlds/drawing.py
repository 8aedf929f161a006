"""A world's values and actions, as text and as a figure: on its map, where it has one."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrobot.kernels import Floats
from rlrobot.plots.canvas import draw_curve, new_figure
from rlrobot.plots.scene import INK, SECOND
from rlrobot.policy import Training
from rlrobot.worlds.grid import HEADINGS
from rlrobot.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ARROWS = {"U": "↑", "R": "→", "D": "↓", "L": "←"}
PRINTED_COLUMNS, PRINTED_ARROWS, PRINTED_ROWS = 20, 60, 64  # At most.
DRAWN_LABELS, DRAWN_ARROWS = 16, 50  # At most, along a side.


def text_of(world: World[Any], table: Floats) -> str:
    values, marks, (height, width) = world.values(table), world.marks, world.shape
    too_large = "The world is too large to print whole. Draw it as a picture, or ask for --json."
    start = f"Value at the start: {np.nansum(world.model.start * values):.6g}"
    if height > PRINTED_ROWS or width > (PRINTED_ARROWS if marks else 1):
        return f"{start}\n{too_large}"
    if marks is None:
        return f"{listing(world, table)}\n\n{start}"

    def blocks(cells: Sequence[str], gap: str) -> str:
        size = max(map(len, cells))
        rows = (cells[first : first + width] for first in range(0, len(cells), width))
        return "\n".join(gap.join(cell.rjust(size) for cell in row) for row in rows)

    numbers = [number or mark for number, mark in zip(_numbers(values), marks, strict=True)]
    parts = [blocks(numbers, "  ") if width <= PRINTED_COLUMNS else too_large]
    if any(headings := _headings(world, table)):
        pairs = zip(headings, marks, strict=True)
        parts.append(blocks([ARROWS[to] if to else mark for to, mark in pairs], " "))
    return "\n\n".join([*parts, start])


def listing(world: World[Any], table: Floats) -> str:
    """A line for each state."""
    numbers = _numbers(world.values(table))
    names = [world.model.name_of(state) for state in range(len(numbers))]
    left, right = max(map(len, names)), max(map(len, numbers))
    return "\n".join(
        f"{name:{left}}  {number:>{right}}  {'' if action is None else action}".rstrip()
        for name, number, action in zip(names, numbers, world.choices(table), strict=True)
    )


def title_of(world: World[Any], training: Training) -> str:
    options = world.options
    title = f"{getattr(options, 'name', world.name)}, {training.settings['algo']}"
    title += f", gamma {options.gamma:g}"
    if (horizon := training.settings.get("horizon")) is not None:
        title += f", horizon {horizon}"
    if options.policy:
        title += f": {'the random' if options.policy == 'random' else 'a fixed'} policy"
    return title


def world_figure(world: World[Any], table: Floats, training: Training) -> "Figure":
    """With the learning curve below, if the table was learned."""
    (height, width), marks, curve = world.shape, world.marks, training.curve
    cell_in = min(1.1, 9.5 / width, 7.5 / height)
    across, up = (max(width * cell_in + 1.3, 5.5), height * cell_in + 0.7) if marks else (9.0, 3.6)
    figure = new_figure(across, up + 2.2 * bool(curve), title_of(world, training))
    if curve:
        axes, below = figure.subplots(2, height_ratios=(up, 2.0))
        steps, rewards = [at.steps for at in curve], [at.mean_reward for at in curve]
        draw_curve(below, steps, rewards, SECOND, "reward an episode,\nwhile learning")
    else:
        axes = figure.subplots()
    if marks:
        _draw_map(axes, world, table, text_size=min(13 * cell_in, 12))
    else:
        axes.plot(world.values(table), ".", color=INK)
        axes.set(xlabel="state", ylabel="value")
        axes.grid(alpha=0.3)
    return figure


def draw_values(axes: "Axes", values: Floats, **colorbar: Any) -> None:
    """Cells with no value are dark."""
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("values", ["#f4a582", "#fff9db", "#69c07f"])
    image = axes.imshow(values, colours.with_extremes(bad="#6c757d"), interpolation="nearest")
    axes.figure.colorbar(image, label="value", **colorbar)


def _draw_map(axes: "Axes", world: World[Any], table: Floats, text_size: float) -> None:
    """A large map shows a sample of its arrows, and no numbers."""
    values = world.values(table).reshape(world.shape)
    headings = np.reshape(_headings(world, table), world.shape)
    draw_values(axes, values, shrink=0.9)
    axes.set(xticks=[], yticks=[])
    if (wind := getattr(world.options, "wind", ())) and len(wind) <= DRAWN_ARROWS:
        axes.set_xticks(range(len(wind)), labels=list(map(str, wind)))
        axes.set_xlabel("wind, upward")
    if labelled := max(world.shape) <= DRAWN_LABELS:
        marks = np.reshape(world.marks or [], world.shape)
        _label(axes, values, marks, bool((headings != "").any()), text_size)

    stride = -(-max(world.shape) // DRAWN_ARROWS)
    for heading, (down, across) in HEADINGS.items():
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


def _label(axes: "Axes", values: Floats, marks: Any, has_arrows: bool, size: float) -> None:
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


def _headings(world: World[Any], table: Floats) -> list[str]:
    headings = dict(zip(world.action_names, world.headings, strict=True))
    return ["" if choice is None else headings[choice] for choice in world.choices(table)]


def _numbers(values: Floats) -> list[str]:
    decimals = 0 if np.nanmax(np.abs(values - values.round())) < 5e-4 else 3
    return ["" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values.tolist()]
