"""Bayesian ADP by posterior sampling (Strens, 2000): draw a model, and act as if it were true.

The belief about each state and action is a Dirichlet distribution over the outcomes seen so far
and one not yet seen, which has the count `prior` and is worth `r_plus`. It is drawn from anew in
each episode, and whenever it changes. The finished policy is planned on the counts alone.
"""

import math
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from rlrobot.kernels import Floats, Ints, kernel
from rlrobot.learning.counts import Counts
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.adp import AdpSettings
from rlrobot.learning.protocol import Transition
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import Model
from rlrobot.learning.table import Table, greedy
from rlrobot.randomness import RandomGenerator


class BayesAdpSettings(AdpSettings):
    # An outcome not yet seen is worth `r_plus` under every exploration.
    needs: ClassVar = {key: need for key, need in AdpSettings.needs.items() if key != "r_plus"}

    prior: float = Field(default=1.0, gt=0, le=1e9)  # The count of an outcome not yet seen.


class Draw(NamedTuple):
    """A model from the posterior, and its values. Gamma variates, normalized, are Dirichlet."""

    shares: Floats  # [cell, action, slot]. The slot after those in use is the unseen outcome's.
    fresh: Ints  # [cell, action]: the episode that the shares were drawn for.
    episode: Ints  # One number.
    weights: Floats
    values: Floats
    generator: RandomGenerator


class BayesAdp(NamedTuple):
    table: Table
    exploration: Exploration
    gamma: float
    backups: int
    counts: Model[Counts]
    values: Floats
    prior: float
    r_plus: float
    draw: Draw

    @staticmethod
    def settings_model() -> type[BayesAdpSettings]:
        return BayesAdpSettings

    @classmethod
    def create(cls, parts: Parts[BayesAdpSettings]) -> Self:
        settings, counts = parts.settings, Counts.create(parts)
        cells, actions, slots = counts.counts.shape
        draw = Draw(
            shares=np.zeros((cells, actions, slots + 1)),
            fresh=np.zeros((cells, actions), dtype=np.int64),
            episode=np.ones(1, dtype=np.int64),
            weights=np.full((cells, actions), settings.r_plus),
            values=np.append(np.full(cells, settings.r_plus), 0.0),
            generator=parts.second_generator(),
        )
        values = np.append(np.full(cells, settings.initial_value), 0.0)
        planning = settings.gamma, settings.backups, counts, values
        belief = settings.prior, settings.r_plus, draw
        return cls(parts.table(), parts.exploration(), *planning, *belief)

    @kernel
    def act(self, cells: Cells) -> int:
        drawn = Table(self.draw.weights, self.table.visits, self.table.clock)
        return self.exploration.choose(drawn, cells)

    @kernel
    def update(self, step: Transition) -> None:
        self.table.tally(step.cells, step.action)
        self.counts.record(step)
        self.draw.fresh[step.cells[0], step.action] = 0
        for turn in range(self.counts.turns(self.backups)):
            cell = self.counts.due(step, turn)
            self.counts.look_ahead(self.table.weights, self.values, self.gamma, cell)
            self.values[cell] = greedy(self.table.weights, (cell,))[1]
            self.back_up_draw(cell)

    @kernel
    def back_up_draw(self, cell: int) -> None:
        draw, counts = self.draw, self.counts
        for action in range(draw.weights.shape[1]):
            used = counts.used[cell, action]
            if not used:
                continue
            if draw.fresh[cell, action] != draw.episode[0]:
                draw.fresh[cell, action] = draw.episode[0]
                for slot in range(used + 1):
                    count = counts.counts[cell, action, slot] if slot < used else self.prior
                    draw.shares[cell, action, slot] = gamma_variate(draw.generator, count)
            total, weight = counts.backup(draw.shares, draw.values, self.gamma, cell, action)
            unseen = draw.shares[cell, action, used]
            draw.weights[cell, action] = (total + unseen * self.r_plus) / (weight + unseen)
        draw.values[cell] = greedy(draw.weights, (cell,))[1]

    @kernel
    def end_episode(self) -> None:
        self.draw.episode[0] += 1

    def action_values(self) -> Floats:
        return self.table.weights


@kernel
def gamma_variate(generator: RandomGenerator, shape: float) -> float:
    """Marsaglia and Tsang (2000). A shape under 1 is drawn as shape + 1, then scaled down."""
    scale = 1.0
    if shape < 1.0:
        scale, shape = math.pow(generator.fraction(), 1.0 / shape), shape + 1.0
    middle = shape - 1.0 / 3.0
    while True:
        radius = math.sqrt(-2.0 * math.log(1.0 - generator.fraction()))
        normal = radius * math.cos(2.0 * math.pi * generator.fraction())
        root = 1.0 + normal / math.sqrt(9.0 * middle)
        if root > 0.0:
            cube = root * root * root
            bound = normal * normal / 2.0 + middle * (1.0 - cube + math.log(cube))
            if math.log(1.0 - generator.fraction()) < bound:
                return scale * middle * cube
