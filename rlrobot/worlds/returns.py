"""Returns that a fixed policy really earned, to hold estimates to where there is no model.

The mean squared error against returns is that against the true values, plus a constant: the
returns' own variance (Sutton and Barto, 2018, section 11.6). So it ranks estimates the same way.
"""

import numpy as np

from rlrobot.kernels import Ints, arrays_of
from rlrobot.learning.discretizers import Discretizer
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment
from rlrobot.tasks.task import Summary

SAMPLED_STEPS = 10_000
NEGLIGIBLE = 0.01  # A return that a time limit cut off counts if the rest weighs less than this.


class SampledReturns:
    def __init__(self, environment: Environment, gamma: float) -> None:
        rows, steps = [], 0  # Whether it is a start, the return, and then the observation.
        while steps < SAMPLED_STEPS:
            seen, outcomes = [environment.reset()], [environment.step(0)]
            while not (outcomes[-1].terminated or outcomes[-1].truncated):
                seen.append(outcomes[-1].observation)
                outcomes.append(environment.step(0))
            gain, rest, steps = 0.0, float(not outcomes[-1].terminated), steps + len(seen)
            for step in reversed(range(len(seen))):
                gain, rest = outcomes[step].reward + gamma * gain, gamma * rest
                if rest < NEGLIGIBLE:
                    rows.append((step == 0, gain, *seen[step]))
        table = np.array(rows).reshape(-1, 2 + len(seen[0]))
        self.starts, self.returns = table[:, 0] > 0, table[:, 1]
        self.observations, self.which = np.unique(table[:, 2:], axis=0, return_inverse=True)
        self._cells: dict[bytes, Ints] = {}

    def accuracy(self, table: Stage) -> Summary:
        """Nothing, if no episode ended or outlasted the discount."""
        if not self.starts.any():
            return {}
        values = table.weights[self._cells_of(table.discretizer), 0].mean(axis=1)[self.which]
        return {
            "start_value": float(values[self.starts].mean()),
            "sampled_start_value": float(self.returns[self.starts].mean()),
            "return_error": float(np.sqrt(np.mean((values - self.returns) ** 2))),
        }

    def _cells_of(self, discretizer: Discretizer) -> Ints:
        key = b"".join(array.tobytes() for array in arrays_of(discretizer).values())
        if key not in self._cells:
            scratch = np.zeros(discretizer.active, dtype=np.int64)
            cells = [list(discretizer.cells(tuple(at), scratch)) for at in self.observations]
            self._cells[key] = np.array(cells)
        return self._cells[key]
