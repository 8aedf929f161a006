"""Figures without a screen, and their files. Matplotlib is slow to load, so it is imported late."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrobot.plots import raster
from rlrobot.plots.pictures import write_picture
from rlrobot.plots.scene import Picture, Scene

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_PIXELS = (2200, 2200)


def new_figure(width_in: float, height_in: float, title: str = "") -> "Figure":
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from rlrobot.plots.figure import DisplayedFigure

    figure = DisplayedFigure(figsize=(width_in, height_in), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def draw_scene(axes: "Axes", scene: Scene) -> None:
    axes.imshow(raster.render(scene, PANEL_PIXELS))
    axes.axis("off")


def draw_curve(axes: "Axes", steps: Any, values: Any, colour: str, label: str) -> None:
    """A learning curve, on a log scale if its checkpoints are."""
    from matplotlib.ticker import EngFormatter

    axes.plot(steps, values, marker="o", markersize=3, color=colour)
    axes.set(xlabel="steps learned", ylabel=label)
    if len(steps) and steps[-1] > 30 * steps[0] > 0:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)


def encoded(figure: "Figure", kind: str, **options: Any) -> bytes:
    if layout := figure.get_layout_engine():  # Left to `savefig`, this would cost a second drawing.
        layout.execute(figure)
        figure.set_layout_engine(None)
    file = io.BytesIO()
    figure.savefig(file, format=kind, **options)
    return file.getvalue()


def save_picture(picture: Picture, path: Path, source: str = "") -> Path | None:
    """Return where a file that was in the way is kept. `source` is what the picture shows."""
    if isinstance(picture, list):
        return write_picture(raster.gif_of(picture), path, source)
    data = encoded(picture, path.suffix[1:].lower())
    return write_picture(data, path, source or picture.get_suptitle())
