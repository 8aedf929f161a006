"""A table as the page draws it: a plane of cells, each with a value and an action."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.learning.tiles import weights_on
from rlrobot.tasks.task import Task
from rlrobot.worlds.grid import HEADINGS
from rlrobot.worlds.world import World

MOST_CELLS = 64  # Along a side. A larger table is sampled.

Axes: TypeAlias = tuple[int, int]  # The features across and up.


class HeatMap:
    """Two features of a stage. The others are averaged over, weighted by their visits."""

    def __init__(self, task: Task[Any], stage: Stage, visits: Floats | None) -> None:
        self.task, self.stage = task, stage
        grid, self.weights = stage.discretizer, stage.weights
        if not isinstance(grid, Grid):
            grid, visits = task.grid(), None
            self.weights = weights_on(grid, stage.discretizer, stage.weights)
        self.grid = grid
        self._visits = visits if visits is not None and visits.shape == self.weights.shape else None

    @cached_property
    def _scales(self) -> Floats:
        return self.task.scales[: len(self.task.features)]

    def axes(self, chosen: Axes | None) -> Axes:
        """Unless others are chosen, the most finely divided features."""
        bins = self.grid.bins[: len(self.task.features)]
        if chosen and max(chosen) < len(bins):
            return chosen
        finest = np.argsort(-bins, kind="stable").tolist()
        return finest[0], finest[min(1, len(finest) - 1)]

    def seen(self, features: Sequence[float], target: float) -> Numbers:
        """The observation that the table looks up, from its features in SI units."""
        unused = [0.0] * (len(self.grid.bins) - len(features))
        return self.stage.seen((*(features / self._scales).tolist(), *unused), target)

    def cell(self, observation: Numbers, axes: Axes) -> Sequence[int]:
        """The column and the row, from the top."""
        place = np.unravel_index(self._index(observation), self.grid.bins)
        (across, up), bins = axes, self.grid.bins
        row = (bins[up] - 1 - place[up]) // _stride(bins[up]) if up != across else 0
        return int(place[across] // _stride(bins[across])), int(row)

    def shown(self, axes: Axes) -> dict[str, Any]:
        bins, (across, up) = self.grid.bins.tolist(), axes
        others = tuple(set(range(len(bins))) - {across, up})

        def total(cells: Floats) -> Floats:
            plane = cells.reshape(bins).sum(axis=others)
            return _sampled(np.atleast_2d(plane.T if across < up else plane)[::-1])

        best, values = self.weights.argmax(axis=1), self.weights.max(axis=1)
        is_decided = (values > self.weights.min(axis=1)) | (self.weights.shape[1] == 1)
        visits = is_decided * 1.0 if self._visits is None else self._visits.sum(axis=1) * 1.0
        met = np.where((met := total(visits)) > 0, met, np.nan)
        actions = range(self.weights.shape[1])
        votes = np.array([total(visits * is_decided * (best == action)) for action in actions])
        features = zip(self.task.features, bins, strict=False)
        return {
            "values": _listed(total(visits * values) / met),
            "actions": votes.argmax(axis=0).tolist(),
            "shares": _listed(votes.max(axis=0) / met),
            "legend": [
                ", ".join(f"{at:+g}" if at else "0" for at in action)
                for action in self.stage.actions
            ],
            "axes": axes,
            "edges": [self._edges(across), self._edges(up)[::-1] if up != across else []],
            "features": [
                (number, f"{name} ({unit.replace('rad', 'deg')})" if unit else name)
                for number, ((name, unit), count) in enumerate(features)
                if count > 1 or number in axes
            ],
        }

    def _index(self, observation: Numbers) -> int:
        return int(self.grid.cells(observation, np.zeros(1, dtype=np.int64))[0])

    def _edges(self, feature: int) -> list[float]:
        """Between the cells that are shown."""
        edges = self.grid.axes[feature] * self._scales[feature]
        stride = _stride(len(edges) + 1)
        edges = np.degrees(edges) if "rad" in self.task.features[feature].unit else edges
        return list(edges[stride - 1 :: stride].tolist())


class WorldMap(HeatMap):
    """Every state of a finite world, with an arrow for its best action."""

    task: World[Any]

    def cell(self, observation: Numbers, axes: Axes) -> Sequence[int]:
        height, width = self.task.shape
        row, column = divmod(self._index(observation), width)
        return column // _stride(width), row // _stride(height)

    def shown(self, axes: Axes) -> dict[str, Any]:
        world, table = self.task, self.weights
        states = _sampled(np.arange(len(table)).reshape(world.shape))
        choices, marks = world.choices(table), world.marks
        is_decided = (np.ptp(table, axis=1) > 0) | (table.shape[1] == 1)

        def arrow(state: int) -> Sequence[int] | None:
            """Down and across. Off a map, it points at the likeliest next state."""
            if (choice := choices[state]) is None or not is_decided[state]:
                return None
            action, model = world.action_names.index(choice), world.model
            if marks:
                return HEADINGS[world.headings[action]]
            first, last = model.first[state * model.actions + action :][:2]
            target = model.outcomes.target[first + model.outcomes.chance[first:last].argmax()]
            here, there = (divmod(int(at), world.shape[1]) for at in (state, target))
            return there[0] - here[0], there[1] - here[1]

        return {
            "values": _listed(world.values(table)[states]),
            "arrows": [[arrow(state) for state in row] for row in states.tolist()],
            "marks": marks and [[marks[state] for state in row] for row in states.tolist()],
        }


def heat_maps(task: Task[Any], stages: Sequence[Stage], visits: Floats | None) -> list[HeatMap]:
    """`visits` are those of the stage that the task itself learns."""
    kind = WorldMap if isinstance(task, World) and task.has_model and task.shape[1] > 1 else HeatMap
    own = stages[task.own_stage]
    return [kind(task, stage, visits if stage is own else None) for stage in stages]


def _stride(cells: int) -> int:
    return math.ceil(cells / MOST_CELLS)


def _sampled(plane: NDArray[Any]) -> NDArray[Any]:
    return plane[:: _stride(plane.shape[0]), :: _stride(plane.shape[1])]


def _listed(plane: Floats) -> Any:
    return plane.round(4).tolist()
