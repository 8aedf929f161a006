"""The episodes of a run, as they come. A long run keeps every second one, then every fourth."""

from typing import Any

import numpy as np

from rlrobot.kernels import Floats
from rlrobot.learning.episodes import COLUMNS, Episodes

MAX_EPISODES = 100_000


class History:
    """Episodes are numbered from 1, and on from those of a resumed policy. So are their steps."""

    def __init__(self, measures: tuple[str, ...], episodes: int = 0, steps: int = 0) -> None:
        self.columns = ("episode", "total_steps", *COLUMNS, *measures)
        self._earlier, self._episodes, self._steps, self._stride = episodes, episodes, steps, 1
        self._parts = [np.zeros((0, len(self.columns)))]

    def add(self, run: Episodes) -> None:
        rows = np.empty((len(run), len(self.columns)))
        rows[:, 0] = np.arange(self._episodes + 1, self._episodes + len(run) + 1)
        rows[:, 1], rows[:, 2:] = self._steps + run["steps"].cumsum(), run.rows
        self._parts.append(rows[(-self._episodes - 1) % self._stride :: self._stride].copy())
        self._episodes, self._steps = self._episodes + len(run), self._steps + run.steps
        while self._episodes // self._stride - self._earlier // self._stride > MAX_EPISODES:
            self._stride *= 2
            self._parts = [part[part[:, 0] % self._stride == 0] for part in self._parts]

    def rows(self) -> Floats:
        """One for each episode that is kept, with `columns`."""
        return np.concatenate(self._parts)

    def frame(self) -> Any:
        import pandas as pd

        kinds: dict[str, type] = dict.fromkeys(["episode", "total_steps", "steps"], int)
        kinds |= dict.fromkeys(["terminated", "success"], bool)
        return pd.DataFrame(self.rows(), columns=self.columns).astype(kinds)
