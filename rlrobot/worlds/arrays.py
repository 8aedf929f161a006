"""A world made from plain arrays of probabilities and rewards."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, NonNegativeInt, model_validator

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.registry import ARRAYS
from rlrobot.settings import Scope
from rlrobot.tasks.task import Feature
from rlrobot.worlds.mdp import FiniteMdp, Outcomes
from rlrobot.worlds.world import Reward, World, WorldOptions

MAX_OUTCOMES = 1_000_000


class ArrayOptions(WorldOptions):
    """Only what can happen is listed, so that a policy file holds its world in little room."""

    actions: Annotated[tuple[str | int, ...], Scope.POLICY] = Field(min_length=1)
    start: tuple[NonNegativeFloat, ...] = Field(repr=False)
    # State, action, next state, probability and reward. A state with none is terminal.
    outcomes: tuple[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt, float, Reward], ...] = (
        Field(min_length=1, max_length=MAX_OUTCOMES, repr=False)
    )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        states, actions, targets, _, _ = zip(*self.outcomes, strict=True)
        if max(states + targets) >= len(self.start) or max(actions) >= len(self.actions):
            raise ValueError("an outcome names a state or an action that there is not")
        if (
            abs(sum(self.start[state] for state in set(states)) - 1) + abs(sum(self.start) - 1)
            > 1e-6
        ):
            raise ValueError("the probabilities of start should sum to 1, in no terminal state")
        return self


class ArrayWorld(World[ArrayOptions]):
    name, options_model = ARRAYS, ArrayOptions
    features = (Feature("state"), Feature("column"))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.options.start), 1

    @property
    def action_names(self) -> tuple[str | int, ...]:
        return self.options.actions

    @cached_property
    def model(self) -> FiniteMdp:
        columns = zip(*sorted(self.options.outcomes), strict=True)
        state, action, target, chance, reward = map(np.array, columns)
        actions, start = len(self.action_names), np.array(self.options.start)
        outcomes = Outcomes(
            state * actions + action, chance, target, reward, ~np.isin(target, state)
        )
        return FiniteMdp(actions, outcomes, start, np.zeros(len(start)))


def mdp(
    transitions: ArrayLike,
    rewards: ArrayLike,
    *,
    gamma: float = 1.0,
    start: int | ArrayLike | None = None,
    terminal: Sequence[int] = (),
    actions: Sequence[str] | None = None,
    **settings: Any,
) -> ArrayWorld:
    """A world for `solve`, `train` and `compare`, from `transitions[state, action, next state]`.

    `rewards` has the first one, two or three of those axes. `start` is a state, or a probability
    for each. A state that is never left and pays nothing is `terminal` without being named.
    """
    chances, paid = _numbers(transitions, "transitions"), _numbers(rewards, "rewards")
    if chances.ndim != 3 or chances.shape[0] != chances.shape[2] or not chances.size:
        raise BadInput(
            f"transitions should have the shape (states, actions, states), not {chances.shape}. "
            "If the actions come first, use np.swapaxes(transitions, 0, 1)."
        )
    if paid.shape != chances.shape[: paid.ndim]:
        shapes = " or ".join(str(chances.shape[:axes]) for axes in (1, 2, 3))
        raise BadInput(f"rewards should have the shape {shapes}, not {paid.shape}.")
    paid = np.broadcast_to(paid.reshape(paid.shape + (1,) * (3 - paid.ndim)), chances.shape)
    states, names = np.arange(len(chances)), list(actions or range(chances.shape[1]))
    if len(names) != chances.shape[1] or len(set(names)) < len(names):
        raise BadInput(f"actions should be {chances.shape[1]} different names.")
    named = np.array([*terminal, start if np.isscalar(start) else 0])
    if not np.isin(named, states).all():
        raise BadInput(f"terminal and start take states from 0 to {states[-1]}.")

    idles = (chances[states, :, states] == 1) & (paid[states, :, states] == 0)
    live = ~idles.all(axis=1) & ~np.isin(states, terminal)
    if not live.any():
        raise BadInput("Every state is terminal, so there is nothing to do.")
    for state in states[live & ~chances.any(axis=(1, 2))][:1]:
        raise BadInput(f"The probabilities in state {state} are all 0. Is it `terminal`?")
    possible = np.nonzero((chances != 0) & live[:, None, None])
    if len(possible[0]) > MAX_OUTCOMES:
        raise BadInput(f"transitions has over {MAX_OUTCOMES:,} probabilities that are not 0.")
    if start is None:
        start = live / live.sum()
    begins = _numbers(states == start if np.isscalar(start) else start, "start")
    if begins.shape != states.shape:
        raise BadInput(f"start should be a state, or {len(states)} probabilities.")
    columns = (column.tolist() for column in (*possible, chances[possible], paid[possible]))
    values = {"actions": names, "start": begins.tolist(), "outcomes": zip(*columns, strict=True)}
    world = ArrayWorld(ArrayOptions.checked(values | {"gamma": gamma} | settings, "these arrays"))
    world.model  # noqa: B018  It refuses probabilities that do not sum to 1.
    return world


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} should be an array of numbers: {error}") from error
    if not np.isfinite(numbers).all():
        raise BadInput(f"{name} should hold only finite numbers.")
    return numbers
