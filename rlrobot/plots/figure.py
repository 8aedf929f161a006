"""A Matplotlib figure that a notebook displays, though pyplot knows nothing of it."""

import io

from matplotlib.figure import Figure


class DisplayedFigure(Figure):
    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue()
