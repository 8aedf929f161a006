"""Worlds drawn as a text map. See docs/worlds.md."""

from collections.abc import Collection
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from rlrobot.errors import BadInput
from rlrobot.settings import Scope, Settings
from rlrobot.tasks.task import Feature
from rlrobot.worlds.mdp import FiniteMdp, Outcomes
from rlrobot.worlds.world import Reward, World, WorldOptions

MAX_CELLS = 1_000_000
MAX_WIND = 100
HEADINGS = {"U": (-1, 0), "R": (0, 1), "D": (1, 0), "L": (0, -1)}


class Cell(Settings):
    """What a symbol of the map stands for."""

    reward: Reward | None = None  # In place of the step's reward. An exit is worth 0 without it.
    wall: bool = False
    exit: bool = False
    start: bool = False
    restart: bool = False  # A move into it leads to the start instead.

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.wall + self.exit + self.start + self.restart > 1:
            raise ValueError("should be only one of wall, exit, start and restart")
        return self

    @property
    def is_floor(self) -> bool:
        return not (self.wall or self.exit or self.restart)


LEGEND = {".": Cell(), "#": Cell(wall=True), "s": Cell(start=True), "g": Cell(exit=True)}


class Slip(Settings):
    """Where a move really goes, clockwise from where it was meant to."""

    ahead: float = Field(default=0.0, ge=0)
    right: float = Field(default=0.0, ge=0)
    back: float = Field(default=0.0, ge=0)
    left: float = Field(default=0.0, ge=0)

    @model_validator(mode="after")
    def _sums_to_one(self) -> Self:
        if abs((total := sum(dict(self).values())) - 1) > 1e-9:
            raise ValueError(
                f"the probabilities ahead, left, right and back sum to {total:.10g}, not 1"
            )
        return self


class GridOptions(WorldOptions):
    name: Annotated[str, Scope.POLICY] = Field(default="world", max_length=100)
    map: tuple[str, ...]
    step_reward: Reward = -1.0
    slip: Slip = Field(default_factory=lambda: Slip(ahead=1.0))
    cells: dict[str, Cell] = Field(default_factory=dict)
    wind: tuple[Annotated[int, Field(ge=-MAX_WIND, le=MAX_WIND)], ...] = ()  # Up each column.

    @field_validator("map", mode="before")
    @classmethod
    def _rows(cls, drawn: Any) -> Any:
        lines = drawn.splitlines() if isinstance(drawn, str) else drawn
        if not isinstance(lines, list | tuple) or not all(isinstance(x, str) for x in lines):
            raise ValueError('should be rows of text between """ and """')
        rows = [line.lower().split() for line in lines if line.strip()]
        if any(len(row) > 1 and max(map(len, row)) > 1 for row in rows):
            raise ValueError("should have one character a cell, with '.' rather than a space")
        return tuple("".join(row) for row in rows)

    @field_validator("slip", mode="before")
    @classmethod
    def _to_each_side(cls, slip: Any) -> Any:
        if isinstance(slip, dict | Slip):
            return slip
        if isinstance(slip, bool) or not (isinstance(slip, int | float) and 0 <= slip <= 0.5):
            raise ValueError("should be a number from 0 to 0.5: the probability for each side")
        return {"ahead": 1 - 2 * slip, "left": slip, "right": slip}

    @field_validator("cells")
    @classmethod
    def _symbols(cls, cells: dict[str, Cell]) -> dict[str, Cell]:
        for symbol in cells:
            if len(symbol) != 1 or symbol.isspace():
                raise ValueError(f"'{symbol}' should be one character of the map")
        return {symbol.lower(): cell for symbol, cell in cells.items()}

    @model_validator(mode="after")
    def _is_a_map(self) -> Self:
        rows, legend = self.map, self.legend
        if sum(map(len, rows)) > MAX_CELLS:
            raise ValueError(f"the map has more than {MAX_CELLS:,} cells")
        for number, row in enumerate(rows, 1):
            if len(row) != len(rows[0]):
                raise ValueError(
                    f"the map is ragged: row {number} has {len(row)} cells, "
                    f"and row 1 has {len(rows[0])}"
                )
            if unknown := set(row) - legend.keys():
                raise ValueError(
                    f"row {number} of the map has {min(unknown).upper()!r}, which is none of "
                    ". # S G. Say what it is under [cells]"
                )
        if self.wind and rows and len(self.wind) != len(rows[0]):
            raise ValueError(f"wind should have a number for each of the {len(rows[0])} columns")
        text = "".join(rows)
        used = {symbol: legend[symbol] for symbol in set(text)}
        if not any(cell.is_floor for cell in used.values()):
            raise ValueError("the map has no cell to stand on")
        starts = sum(text.count(symbol) for symbol, cell in used.items() if cell.start)
        if starts != 1 and any(cell.restart for cell in used.values()):
            raise ValueError("a map with a restart cell needs exactly one start, S")
        return self

    @property
    def legend(self) -> dict[str, Cell]:
        return LEGEND | self.cells


class GridWorld(World[GridOptions]):
    options_model = GridOptions
    action_names = tuple(HEADINGS)
    features = (Feature("row"), Feature("column"))

    def __init__(self, options: GridOptions) -> None:
        super().__init__(options)
        self.name = options.name if options.name in ("grid4x4", "grid4x3", "cliff") else "world"

    def check_given(self, keys: Collection[str]) -> None:
        for symbol, cell in self.options.cells.items():
            if "cells" in keys and cell.wall and cell.reward is not None:
                raise BadInput(
                    f"The wall {symbol.upper()!r} has a reward, but nothing is ever in a wall. "
                    "Leave it out, or make the cell an exit or a restart."
                )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.options.map), len(self.options.map[0])

    @property
    def longest_training_episode(self) -> int:
        """A learner's first episodes are random walks, which take far longer than a policy."""
        usual = self.longest_episode
        return self.options.episode_steps or max(usual, min(10 * usual, 100_000))

    @property
    def marks(self) -> list[str]:
        return [symbol.strip(".").upper() for symbol in "".join(self.options.map)]

    @cached_property
    def model(self) -> FiniteMdp:
        options, (height, width) = self.options, self.shape
        symbols, kinds = np.unique(list("".join(options.map)), return_inverse=True)
        cells = [options.legend[symbol] for symbol in symbols]
        floor, wall, exits, start, restart = (
            np.array([getattr(cell, field) for cell in cells])[kinds]
            for field in ("is_floor", "wall", "exit", "start", "restart")
        )
        reward = np.array([_reward(cell, options.step_reward) for cell in cells])[kinds]

        states = np.flatnonzero(floor)
        here = states[:, None]
        down, across = np.array(list(HEADINGS.values())).T
        beside = here + (here % width + across).clip(0, width - 1) - here % width
        beside = np.where(wall[beside], here, beside)
        down = down - np.array(options.wind or [0] * width)[here % width]
        for moved in range(np.abs(down).max()):  # Cell by cell, as far as a wall or the edge.
            row = (beside // width + np.sign(down) * (np.abs(down) > moved)).clip(0, height - 1)
            further = row * width + beside % width
            beside = np.where(wall[further], beside, further)
        pays = np.where(restart[beside], reward[beside], reward[here])
        beside = np.where(restart[beside], start.argmax(), beside)

        slip = np.array(list(dict(options.slip).values()))
        turns = np.flatnonzero(slip)
        headings = (np.arange(4)[:, None] + turns) % 4  # [action, outcome]
        target = beside[:, headings].ravel()
        outcomes = Outcomes(
            pair=np.repeat(here * 4 + np.arange(4), len(turns)),
            chance=np.tile(slip[turns], 4 * len(states)),
            target=target,
            reward=pays[:, headings].ravel(),
            ends=exits[target],
        )
        begins = start if start.any() else floor
        exit_value = np.where(exits, reward, np.where(floor, 0.0, np.nan))
        return FiniteMdp(4, outcomes, begins / begins.sum(), exit_value, self._name_of)

    def _name_of(self, state: int) -> str:
        row, column = divmod(state, self.shape[1])
        return f"row {row + 1}, column {column + 1}"


def _reward(cell: Cell, step_reward: float) -> float:
    if cell.reward is not None:
        return cell.reward
    return 0.0 if cell.exit else step_reward
