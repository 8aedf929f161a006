"""A learning curve of any length, in little memory."""

from typing import Any, Self

import numpy as np

from rlrobot.learning.episodes import Episodes
from rlrobot.policy import Training

# The episodes at which points begin: each of the first hundred, and then every 5% more.
STARTS = np.r_[:100, 100 * 1.05 ** np.arange(600)].astype(np.int64)


class Curve:
    def __init__(self) -> None:
        self.episodes = self.falls = 0
        self._totals = np.zeros((3, len(STARTS)))  # Episodes, steps and reward.

    @classmethod
    def of(cls, training: Training) -> Self:
        """With a point for each checkpoint."""
        curve = cls()
        for point in training.curve:
            curve.episodes += point.episodes
            curve.falls += point.falls
            totals = np.multiply((1, point.mean_steps, point.mean_reward), point.episodes)
            curve._totals[:, STARTS.searchsorted(curve.episodes) - 1] += totals
        return curve

    def add(self, log: Episodes) -> None:
        if not len(log):
            return
        first, last = STARTS.searchsorted([self.episodes + 1, self.episodes + len(log)]) - 1
        cuts = np.maximum(STARTS[first : last + 1] - self.episodes, 0)
        sums = [np.add.reduceat(log[name], cuts) for name in ("steps", "reward")]
        self._totals[:, first : last + 1] += [np.diff(cuts, append=len(log)), *sums]
        self.falls += log.falls
        self.episodes += len(log)

    def shown(self) -> dict[str, Any]:
        (points,) = self._totals[0].nonzero()
        counts, *sums = self._totals[:, points]
        means = np.round(sums / counts, 3).tolist()
        series = [np.minimum(STARTS[points + 1], self.episodes).tolist(), *means]
        return {"episodes": self.episodes, "falls": self.falls, "series": series}
