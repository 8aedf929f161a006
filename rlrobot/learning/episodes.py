"""How much a loop may run, and its log of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Floats, kernel

COLUMNS = ("steps", "reward", "terminated", "success")
STEPS, REWARD, TERMINATED, SUCCESS = range(len(COLUMNS))
UNLIMITED = 2**62
# A loop returns after about this much, so that progress is shown and Ctrl-C is heard.
STEPS_A_CALL, EPISODES_A_CALL = 250_000, 20_000
UNCOMPILED_STEPS_A_CALL = 1_000
LENGTHY_STEPS = 1_000_000  # Of one episode.


class Budget(NamedTuple):
    """A run returns after its episodes, or sooner."""

    episodes: int
    enough_steps: int = UNLIMITED  # No episode begins after this many.
    max_steps: int = UNLIMITED  # A learner's episode is cut off here.


@dataclass(frozen=True)
class Episodes:
    """A row for each episode: `COLUMNS`, then the task's own measures."""

    rows: Floats
    measures: tuple[str, ...] = ()

    def __getitem__(self, column: str) -> Floats:
        return self.rows[:, (COLUMNS + self.measures).index(column)]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def steps(self) -> int:
        return int(self["steps"].sum())

    @property
    def falls(self) -> int:
        return int((self["terminated"] > self["success"]).sum())

    @classmethod
    def joined(cls, runs: Sequence["Episodes"]) -> "Episodes":
        return cls(np.concatenate([run.rows for run in runs]), runs[0].measures)


def empty_rows(budget: Budget, measures: tuple[str, ...]) -> Floats:
    return np.full((budget.episodes, len(COLUMNS) + len(measures)), np.nan)


@kernel
def fill_row(row: Floats, steps: int, reward: float, terminated: bool, success: bool) -> None:
    row[STEPS], row[REWARD], row[TERMINATED], row[SUCCESS] = steps, reward, terminated, success
