"""Sparse eligibility traces: a step's cost grows with the nonzero traces, not with the table."""

from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, Ints, cache_padded, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.table import Table

FADED = 0.01  # A trace below this is dropped.


class Eligibility(NamedTuple):
    decay: float  # gamma lambda
    kept: float  # The share of a trace that a new visit keeps: 0 replaces it, 1 accumulates.
    traces: Floats  # [cell, action]
    alive: Ints  # Rows of (cell, action).
    length: Ints  # One number: the rows of `alive` in use.

    @classmethod
    def create(cls, cells: int, actions: int, decay: float, accumulating: bool) -> "Eligibility":
        return cls(
            decay=float(decay),
            kept=float(accumulating),
            traces=np.zeros((cells, actions)),
            alive=np.zeros((cells * actions, 2), dtype=np.int64),
            length=cache_padded(np.zeros(1, dtype=np.int64)),
        )

    @kernel
    def mark(self, cells: Cells, action: int) -> None:
        for cell in cells:
            old = self.traces[cell, action]
            if old == 0.0:
                row = self.length[0]
                self.alive[row, 0], self.alive[row, 1] = cell, action
                self.length[0] = row + 1
            self.traces[cell, action] = self.kept * old + 1.0

    @kernel
    def credit(self, weights: Floats, change: float) -> None:
        """Add `change` to each weight in proportion to its trace, then let the traces fade."""
        length = 0
        for row in range(self.length[0]):
            # Unsigned indices spare the compiled loop its checks for negative ones.
            cell, action = np.uint64(self.alive[row, 0]), np.uint64(self.alive[row, 1])
            trace = self.traces[cell, action]
            weights[cell, action] += change * trace
            trace *= self.decay
            lives = trace >= FADED
            self.traces[cell, action] = trace if lives else 0.0
            self.alive[length, 0], self.alive[length, 1] = cell, action
            length += lives
        self.length[0] = length

    @kernel
    def credit_by_visits(self, table: Table, alpha: Schedule, error: float) -> None:
        """The same where alpha follows the visits, so that each weight has a step size of its own.

        With one step size for all, a rare action's large steps would swamp a common one's value.
        """
        for row in range(self.length[0]):
            cell, action = self.alive[row, 0], self.alive[row, 1]
            step_size = alpha.at(table.clock[0], table.visits[cell, action] - 1.0)
            table.weights[cell, action] += step_size * error * self.traces[cell, action]
        self.credit(table.weights, 0.0)

    @kernel
    def cut(self) -> None:
        for row in range(self.length[0]):
            self.traces[self.alive[row, 0], self.alive[row, 1]] = 0.0
        self.length[0] = 0
