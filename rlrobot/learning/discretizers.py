"""Discretizers map an observation to the cells of a table that it activates."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints, Numbers, count_of_four, kernel

Cells: TypeAlias = tuple[int, ...] | Ints

MAX_TABLE_ENTRIES = 20_000_000
FLOAT32_ROUNDING = 2.0**-21  # Relative: a few units in the last place.
COUNTED = 5  # Up to this many edges, counting beats searching. Shorter rows are padded.
NO_SIGN = 2**31 - 1  # An index masked with this spares compiled code its checks for a negative one.


class Discretizer(Protocol):
    @property
    def size(self) -> int:
        """How many cells there are."""

    @property
    def active(self) -> int:
        """How many cells an observation activates."""

    def is_sound(self) -> bool:
        """Whether arrays read from a file fit together. Compiled code checks no index."""

    def cells(self, observation: Numbers, scratch: Ints) -> Cells:
        """The active cells. `scratch` has a place for each, and may be filled and returned."""


class Grid(NamedTuple):
    """Boxes, numbered row by row. A value on an edge is in the box above it."""

    edges: Floats  # A row for each axis, ascending, padded with NaN.
    bins: Ints

    @classmethod
    def with_edges(cls, axes: Sequence[Sequence[float] | Floats]) -> "Grid":
        """An axis with no edges is ignored. Edges allow for rounding: see `_lowered`."""
        edges = np.full((len(axes), max(COUNTED, *map(len, axes))), np.nan)
        for row, axis in zip(edges, axes, strict=True):
            if not (np.isfinite(axis).all() and (np.diff(axis) > 0).all()):
                raise BadInput(f"Bin edges must be finite and ascending, unlike {list(axis)}.")
            row[: len(axis)] = _lowered(np.asarray(axis, dtype=np.float64))
        return cls(edges, np.array([len(axis) + 1 for axis in axes], dtype=np.int64))

    @property
    def axes(self) -> list[Floats]:
        return [row[: bins - 1] for row, bins in zip(self.edges, self.bins, strict=True)]

    @property
    def given_edges(self) -> list[Floats]:
        """`axes` without their allowance for rounding."""
        return [2 * edges - _lowered(edges) for edges in self.axes]

    @property
    def size(self) -> int:
        return math.prod(self.bins.tolist())

    @property
    def active(self) -> int:
        return 1

    def is_sound(self) -> bool:
        return (
            self.edges.ndim == 2
            and self.edges.dtype == np.float64
            and self.bins.dtype == np.int64
            and self.bins.shape == self.edges.shape[:1]
            and self.edges.shape[1] >= COUNTED
            and np.count_nonzero(~np.isnan(self.edges)) == (self.bins - 1).sum()
            and all(1 <= bins <= self.edges.shape[1] + 1 for bins in self.bins)
            and all(np.isfinite(axis).all() and (np.diff(axis) > 0).all() for axis in self.axes)
        )

    @kernel
    def cells(self, observation: Numbers, scratch: Ints) -> Cells:
        if len(observation) != len(self.bins):
            raise ValueError("the observation does not fit the grid")
        cell = 0
        for axis in range(len(observation)):
            if observation[axis] != observation[axis]:
                raise ValueError("an observation is NaN")
        if self.edges.shape[1] == COUNTED:  # No axis needs a search.
            for axis in range(len(observation)):
                cell = cell * self.bins[axis] + _counted(self.edges[axis], 0, observation[axis])
            return (cell & NO_SIGN,)
        for axis in range(len(observation)):
            bins = self.bins[axis]
            if bins > 1:
                cell = cell * bins + _edges_reached(self.edges[axis], bins - 1, observation[axis])
        return (cell & NO_SIGN,)


def rounding_margin(magnitude: Floats, spacing: Floats | float) -> Floats:
    """How far rounding may have moved a number of this size, but at most 0.1% of `spacing`."""
    return np.minimum(FLOAT32_ROUNDING * magnitude, spacing / 1000)


def _lowered(edges: Floats) -> Floats:
    """Edges moved down by their rounding error, so that a value meant to be on one reaches it.

    `np.linspace(-1, 1, 11)` has 0.20000000000000018 for 0.2, and 0.7 as a float32 is 0.69999999.
    """
    gaps, largest = np.diff(edges), np.abs(edges).max(initial=0.0)
    # Evenly spaced edges were probably computed from their ends, and carry the ends' error.
    is_even = len(gaps) > 1 and (np.abs(gaps - gaps[0]) <= 1e-3 * abs(gaps[0])).all()
    magnitude = np.maximum(np.abs(edges), largest * (1.0 if is_even else FLOAT32_ROUNDING))
    narrower_box = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    return edges - rounding_margin(magnitude, narrower_box)


@kernel
def _edges_reached(edges: Floats, count: int, value: float) -> int:
    """How many edges are at or below `value`: a binary search, then a count with no branch."""
    passed = 0
    while count > COUNTED:
        half = min(count >> 1, count - COUNTED)
        passed = (passed + half * (value >= edges[(passed + half - 1) & NO_SIGN])) & NO_SIGN
        count -= half
    return passed + _counted(edges, passed, value)


@kernel
def _counted(edges: Floats, start: int, value: float) -> int:
    """The same among `COUNTED` edges."""
    return count_of_four(edges, start, value) + int(value >= edges[start + 4])


def check_table_size(cells: int, actions: int) -> None:
    if cells * actions > MAX_TABLE_ENTRIES:
        raise BadInput(
            f"A table of {cells:,} cells and {actions} actions is too large for memory: "
            f"the limit is {MAX_TABLE_ENTRIES:,} entries. Use fewer bins."
        )
