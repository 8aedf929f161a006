"""Scenes as pixels, and as a GIF."""

import io
import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise

from PIL import Image, ImageColor, ImageDraw, ImageFont

from rlrobot.plots.scene import FRAME_S, Box, Circle, Line, Point, Scene, Text

PAPER = "#ffffff"
FRAME_PIXELS = (560, 400)
SUPERSAMPLING = 4  # Pillow does not anti-alias, so a shape is drawn this much larger, and shrunk.
BLENDS = 8  # Steps from one colour to another in a GIF's palette.

_font = lru_cache(maxsize=16)(ImageFont.load_default)


def render(scene: Scene, most_pixels: tuple[int, int] = FRAME_PIXELS) -> Image.Image:
    """As large as fits. Both sides are even, as video encoders require."""
    view = scene.view
    scale = min(most_pixels[0] / view.width, most_pixels[1] / view.height)
    width, height = (2 * max(round(scale * side / 2), 1) for side in (view.width, view.height))
    image = Image.new("RGB", (width, height), PAPER)

    def pixel(point: Point) -> Point:
        return scale * (point[0] - view.left), scale * (view.top - point[1])

    def stamp(
        points: Sequence[Point], half_width: float, half_height: float, is_round: bool
    ) -> None:
        pen = scale * half_width, scale * half_height
        if covered := _coverage(tuple(map(pixel, points)), pen, is_round, image.size):
            image.paste(shape.colour, *covered)

    for shape in scene.shapes:
        match shape:
            case Line(points, thickness):
                stamp(points, thickness / 2, thickness / 2, is_round=True)
            case Circle(centre, radius):
                stamp([centre], radius, radius, is_round=True)
            case Box(centre, across, up):
                stamp([centre], across / 2, up / 2, is_round=False)
            case Text(at, text, size, colour, centred):
                font, anchor = _font(max(round(scale * size), 1)), "ms" if centred else "ls"
                ImageDraw.Draw(image).text(pixel(at), text, colour, font, anchor)
    return image


def gif_of(scenes: Sequence[Scene]) -> bytes:
    """With a scene every `FRAME_S`."""
    palette = _palette({shape.colour for scene in scenes for shape in scene.shapes})
    frames = (render(scene).quantize(palette=palette, dither=Image.Dither.NONE) for scene in scenes)
    gif = io.BytesIO()
    next(frames).save(
        gif,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=round(FRAME_S * 1000),
        loop=0,
        optimize=False,
    )
    return gif.getvalue()


@lru_cache(maxsize=64)  # Much of a scene stands still.
def _coverage(
    points: tuple[Point, ...], pen: Point, is_round: bool, size: tuple[int, int]
) -> tuple[tuple[int, int], Image.Image] | None:
    """The corner and the mask of what a pen of these half-sizes covers, moved through `points`."""
    (left, right), (top, bottom) = (
        (math.floor(max(min(along) - half, 0)), math.ceil(min(max(along) + half, side)))
        for along, half, side in zip(zip(*points, strict=True), pen, size, strict=True)
    )
    if left >= right or top >= bottom:
        return None
    mask = Image.new("L", (SUPERSAMPLING * (right - left), SUPERSAMPLING * (bottom - top)))
    draw = ImageDraw.Draw(mask)
    fine = [(SUPERSAMPLING * (x - left), SUPERSAMPLING * (y - top)) for x, y in points]
    across, up = (max(SUPERSAMPLING * half - 0.5, 0) for half in pen)
    for x, y in fine:
        corners = x - across, y - up, x + across, y + up
        (draw.ellipse if is_round else draw.rectangle)(corners, fill=255)
    for ends in pairwise(fine):
        draw.line(ends, fill=255, width=round(2 * across + 1))
    return (left, top), mask.reduce(SUPERSAMPLING)


def _palette(colours: set[str]) -> Image.Image:
    """The colours themselves, and then the blends that their edges make."""
    pure = [ImageColor.getrgb(colour)[:3] for colour in (PAPER, *sorted(colours - {PAPER}))]
    blends = [
        [low + (high - low) * step // BLENDS for low, high in zip(*pair, strict=True)]
        for pair in combinations(pure, 2)
        for step in range(1, BLENDS)
    ]
    palette = Image.new("P", (1, 1))
    palette.putpalette([level for colour in [*pure, *blends][:256] for level in colour])
    return palette
