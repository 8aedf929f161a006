"""A board's wiring, as a table and as a picture."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING, NamedTuple

from rlrobot.plots.canvas import new_figure
from rlrobot.plots.scene import FAINT, INK, SECOND

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROW_IN = 0.27
# Across the picture, in inches.
BOARD, PART, LOAD = (0.1, 2.2), (5.2, 8.3), (9.1, 10.9)
COLOURS = {"5V": "#e03131", "GND": INK}


class Wiring(NamedTuple):
    board: str
    wires: Sequence[tuple[str, str, str, str]]  # part, terminal, pin and resistor, part by part
    power: Sequence[tuple[str, str]]  # The first part's other terminals, and what each goes to.
    notes: Sequence[str]


def wiring_table(wiring: Wiring) -> str:
    rows = [("Part", "Terminal", f"{wiring.board} pin", "Resistor"), *wiring.wires]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    power = [f"{terminals}: {load}." for terminals, load in wiring.power]
    return "\n".join([*lines, *power, *wiring.notes])


def wiring_figure(wiring: Wiring) -> "Figure":
    """The board's pins are drawn in the parts' order, so that no two wires cross."""
    parts = [(name, list(wires)) for name, wires in groupby(wiring.wires, lambda wire: wire[0])]
    rows = len(wiring.wires) + len(parts)
    height = rows + len(wiring.notes) + 1
    figure = new_figure(LOAD[1] + 0.1, height * ROW_IN)
    axes = figure.add_subplot(xlim=(0, LOAD[1] + 0.1), ylim=(height, -0.2))
    axes.axis("off")
    _box(axes, BOARD, 0, rows - 0.4, wiring.board, "#e7f5ff", label_at=0.8)
    top = 0
    for name, wires in parts:
        _box(axes, PART, top, len(wires) + 0.6, name, "#f8f9fa", label_at=PART[1] - 1.05)
        for row, (_, terminal, pin, resistor) in enumerate(wires):
            y, colour = top + row + 0.8, COLOURS.get(pin, SECOND)
            _wire(axes, BOARD[1], PART[0], y, colour)
            _text(axes, BOARD[1] - 0.1, y, pin, ha="right", color=colour, weight="bold")
            _text(axes, PART[0] + 0.1, y, terminal.replace(" and ", ", "), size=8)
            if resistor:
                tag = {"facecolor": "#fff3bf", "edgecolor": FAINT, "pad": 1.5}
                _text(axes, (BOARD[1] + PART[0]) / 2, y, resistor, ha="center", size=8, bbox=tag)
        top += len(wires) + 1
    each = (len(parts[0][1]) + 0.6) / len(wiring.power)
    for row, (_, load) in enumerate(wiring.power):
        _box(axes, LOAD, row * each, each - 0.2, load, "#fff4e6", label_at=sum(LOAD) / 2)
        for offset, colour in zip((-0.4, 0.2), COLOURS.values(), strict=True):
            _wire(axes, PART[1], LOAD[0], (row + 0.5) * each + offset, colour, width=3)
    for row, note in enumerate(wiring.notes):
        _text(axes, BOARD[0], rows + row + 0.6, note)
    return figure


def _box(
    axes: "Axes",
    span: tuple[float, float],
    top: float,
    rows: float,
    label: str,
    colour: str,
    label_at: float,
) -> None:
    axes.fill_between(span, top, top + rows, facecolor=colour, edgecolor=INK)
    _text(axes, label_at, top + rows / 2, fill(label, 20), ha="center", weight="bold")


def _wire(axes: "Axes", left: float, right: float, y: float, colour: str, width: int = 2) -> None:
    axes.plot([left, right], [y, y], color=colour, linewidth=width, marker="o", markersize=4)


def _text(axes: "Axes", x: float, y: float, text: str, **style: object) -> None:
    axes.text(x, y, text, {"color": INK, "size": 9, "va": "center"} | style, parse_math=False)
