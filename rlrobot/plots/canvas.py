"""Figures without a screen, and the files that they become."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from rlrobot.paths import replacing

FRAME_S = 0.04
INK, ACCENT, SECOND, FAINT = "#22303c", "#d9480f", "#1c7ed6", "#adb5bd"


def new_figure(width_in: float, height_in: float, title: str = "") -> Figure:
    figure = Figure(figsize=(width_in, height_in), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    if title:
        figure.suptitle(title, parse_math=False)
    return figure


def save_picture(figure: Figure, path: Path) -> None:
    if layout := figure.get_layout_engine():  # Left to `savefig`, this would cost a second drawing.
        layout.execute(figure)
        figure.set_layout_engine(None)
    with replacing(path) as draft:
        figure.savefig(draft)


def save_animation(
    figure: Figure, moving: Sequence[Artist], pose: Callable[[int], None], frames: int, path: Path
) -> None:
    """`pose(frame)` arranges the moving artists; everything else is drawn once."""
    canvas = FigureCanvasAgg(figure)
    for artist in moving:
        artist.set_animated(True)
    canvas.draw()  # type: ignore[no-untyped-call]
    background = canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]

    def render(frame: int) -> Image.Image:
        canvas.restore_region(background)  # type: ignore[no-untyped-call]
        pose(frame)
        for artist in moving:
            figure.draw_artist(artist)
        pixels = canvas.buffer_rgba()  # type: ignore[no-untyped-call]
        return Image.frombuffer("RGBA", canvas.get_width_height(), pixels).convert("RGB")

    palette = render(frames // 2).quantize(64, Image.Quantize.FASTOCTREE)
    images = (
        render(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in range(frames)
    )
    with replacing(path) as draft:
        next(images).save(
            draft,
            "GIF",
            save_all=True,
            append_images=images,
            duration=round(FRAME_S * 1000),
            loop=0,
            optimize=False,
        )
