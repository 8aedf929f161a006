"""A model learned from counts. Each state and action has a few slots for its next states."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints, kernel
from rlrobot.learning.protocol import Transition
from rlrobot.learning.settings import LearnerSettings, Parts

MAX_SLOTS = 4_000_000
SLOTS_A_PAIR = range(4, 65)
KNOWN, TURN = range(2)


class Counts(NamedTuple):
    """The terminal state is numbered after the cells."""

    targets: NDArray[np.int32]  # [cell, action, slot]
    counts: Floats  # [cell, action, slot]
    rewards: Floats  # [cell, action, slot]: means.
    used: Ints  # [cell, action]: slots.
    known: Ints  # The cells that have been acted in.
    cursor: Ints

    @classmethod
    def create(cls, parts: Parts[LearnerSettings]) -> Self:
        settings, cells, actions = parts.settings, parts.cells, parts.actions
        slots = min(MAX_SLOTS // (cells * actions), SLOTS_A_PAIR[-1])
        if slots not in SLOTS_A_PAIR:
            raise BadInput(
                f"{settings.algo} can learn a model of {MAX_SLOTS // SLOTS_A_PAIR[0]:,} pairs of "
                f"state and action, not {cells * actions:,}. Use fewer bins, or td-lambda."
            )
        shape = (cells, actions, min(slots, cells + 1))
        used, known, cursor = (np.zeros(size, dtype=np.int64) for size in (shape[:2], cells, 2))
        return cls(np.zeros(shape, np.int32), np.zeros(shape), np.zeros(shape), used, known, cursor)

    def is_sound(self) -> bool:
        """Whether arrays read from a file fit together. Compiled code checks no index."""
        cells, _, slots = self.counts.shape
        bounds = (self.targets, cells), (self.used, slots), (self.known, cells - 1)
        return (
            all(array.min() >= 0 and array.max() <= most for array, most in bounds)
            and 0 <= self.cursor[TURN] <= self.cursor[KNOWN] == self.used.any(axis=1).sum()
        )

    @kernel
    def record(self, step: Transition) -> None:
        cell, action = step.cells[0], step.action
        target = len(self.known) if step.terminated else step.next_cells[0]
        tried = 0
        for other in range(self.used.shape[1]):
            tried += self.used[cell, other]
        if not tried:
            self.known[self.cursor[KNOWN]] = cell
            self.cursor[KNOWN] += 1

        slot = self.slot_for(cell, action, target)
        count = self.counts[cell, action, slot] = self.counts[cell, action, slot] + 1.0
        if self.targets[cell, action, slot] != target:
            self.targets[cell, action, slot], self.rewards[cell, action, slot] = target, step.reward
        self.rewards[cell, action, slot] += (step.reward - self.rewards[cell, action, slot]) / count

    @kernel
    def slot_for(self, cell: int, action: int, target: int) -> int:
        """The target's slot, or a free one, or else the rarest target's, whose count it keeps."""
        used, rarest = int(self.used[cell, action]), 0
        for slot in range(used):
            if self.targets[cell, action, slot] == target:
                return slot
            if self.counts[cell, action, slot] < self.counts[cell, action, rarest]:
                rarest = slot
        if used == self.counts.shape[2]:
            return rarest
        self.used[cell, action] = used + 1
        return used

    @kernel
    def backup(
        self, shares: Floats, values: Floats, gamma: float, cell: int, action: int
    ) -> tuple[float, float]:
        """The sum of share times (reward + gamma value) over the slots, and the sum of shares."""
        total = weight = 0.0
        for slot in range(self.used[cell, action]):
            share, target = shares[cell, action, slot], self.targets[cell, action, slot]
            total += share * (self.rewards[cell, action, slot] + gamma * values[target])
            weight += share
        return total, weight

    @kernel
    def look_ahead(self, weights: Floats, values: Floats, gamma: float, cell: int) -> None:
        """Value each action that has been tried in `cell`, by the counts and state `values`."""
        for action in range(weights.shape[1]):
            total, weight = self.backup(self.counts, values, gamma, cell, action)
            if weight:
                weights[cell, action] = total / weight

    @kernel
    def due(self, step: Transition, turn: int) -> int:
        """The cell to plan on: first the one just left, then the known ones in rotation."""
        if not turn:
            return int(step.cells[0])
        # Backward, since states found later tend to lie nearer the terminal state.
        place = self.cursor[TURN] = (self.cursor[TURN] or self.cursor[KNOWN]) - 1
        return int(self.known[place])

    @kernel
    def turns(self, backups: int) -> int:
        return 1 + min(backups, int(self.cursor[KNOWN]))
