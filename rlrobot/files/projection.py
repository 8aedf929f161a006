"""The discretizer with which the first release stored an LQR baseline as a table."""

from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, Ints, Numbers, kernel
from rlrobot.learning.discretizers import Cells


class Projection(NamedTuple):
    """Cells for gains . observation from -1 to 1, in `levels` even steps."""

    gains: Floats
    levels: int

    @property
    def size(self) -> int:
        return self.levels

    @property
    def active(self) -> int:
        return 1

    def is_sound(self) -> bool:
        finite = self.gains.dtype == np.float64 and bool(np.isfinite(self.gains).all())
        return finite and self.gains.ndim == 1 and isinstance(self.levels, int)

    @kernel
    def cells(self, observation: Numbers, room: Ints) -> Cells:
        if len(observation) != len(self.gains):
            raise ValueError("the observation does not fit the gains")
        total = 0.0
        for axis in range(len(observation)):
            total += self.gains[axis] * observation[axis]
        return (round((min(max(total, -1.0), 1.0) + 1.0) / 2 * (self.levels - 1)),)
