"""Figures without a screen, and the files that they become."""

import io
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from rlrobot.plots.pictures import write_picture
from rlrobot.plots.raster import render
from rlrobot.plots.scene import Scene

PANEL_PIXELS = (2200, 2200)


def new_figure(width_in: float, height_in: float, title: str = "") -> Figure:
    figure = Figure(figsize=(width_in, height_in), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def draw_scene(axes: Axes, scene: Scene) -> None:
    axes.imshow(render(scene, PANEL_PIXELS))
    axes.axis("off")


def save_picture(figure: Figure, path: Path, source: str = "") -> Path | None:
    """Return where a file that was in the way is kept. `source` is what the figure shows."""
    if layout := figure.get_layout_engine():  # Left to `savefig`, this would cost a second drawing.
        layout.execute(figure)
        figure.set_layout_engine(None)
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower())
    return write_picture(picture.getvalue(), path, source or figure.get_suptitle())
