"""Gauss-Seidel sweeps: each state's value is replaced in place by that of its best action.

Sweeps run forward and backward in turn, so that a value crosses a grid in two of them, and an
action's chance of staying put is solved for rather than iterated. Like plain value iteration,
a full sweep shrinks the largest error by gamma at least. The sweeps between two full ones visit
only the states that were still moving.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlrobot.kernels import Floats, kernel
from rlrobot.worlds.equations import Equations

# Work is counted in outcomes looked at.
UNCOMPILED_WORK = 400_000  # This takes less time than loading the compiler.
WORK_BETWEEN_INTERRUPTS = 50_000_000
FULL_EVERY = 5  # Odd, so that full sweeps too take turns in direction.


class Backups(NamedTuple):
    """An action's value is its reward, plus its weights times the values of its targets."""

    states: NDArray[np.uint32]
    actions: int
    rewards: Floats
    first: NDArray[np.uint32]
    weights: Floats
    targets: NDArray[np.uint32]
    moving: NDArray[np.bool_]  # For each of `states`.

    @classmethod
    def of(cls, equations: Equations) -> "Backups":
        model, moves = equations.model, equations.moves
        pair = model.outcomes.pair
        stays = model.outcomes.target == pair // model.actions
        leaving = 1 - equations.gamma * model.total(moves.data * stays).ravel()
        leaves = leaving > 1e-15
        repeats = np.divide(1, leaving, out=np.zeros_like(leaving), where=leaves)
        return cls(
            states=np.flatnonzero(model.live).astype(np.uint32),
            actions=model.actions,
            rewards=np.where(leaves, equations.rewards.ravel() * repeats, -np.inf),
            first=model.first.astype(np.uint32),
            weights=(equations.gamma * repeats)[pair] * moves.data * ~stays,
            targets=model.outcomes.target.astype(np.uint32),
            moving=np.ones(model.live.sum(), dtype=np.bool_),
        )


def settle(backups: Backups, values: Floats, change: float, most: int) -> int | None:
    """Sweep until no value moves by more than `change`. Return the sweeps, or None after `most`."""
    work, done = len(backups.weights), 0
    # A small model is done before a compiler has loaded. A large one would not be.
    limit = UNCOMPILED_WORK // work if 20 * work < UNCOMPILED_WORK else 0
    run: Callable[..., tuple[int, bool]] = sweep
    while done < most:
        done, settled = run(backups, values, change, done, min(limit, most))
        if settled:
            return done
        run = compiled_sweep
        limit = done + WORK_BETWEEN_INTERRUPTS // work + 1
    return None


def compiled_sweep(*arguments: Any) -> tuple[int, bool]:
    """Numba is loaded only once a planner finds that it has much to do."""
    from rlrobot.learning.compiler import compiled

    return compiled(sweep)(*arguments)


@kernel
def sweep(
    backups: Backups, values: Floats, change: float, done: int, limit: int
) -> tuple[int, bool]:
    """Sweep until there have been `limit` in all. Return how many, and whether values settled."""
    states, actions, rewards, first, weights, targets, moving = backups
    while done < limit:
        moved = largest = 0.0
        full = done % FULL_EVERY == 0
        for turn in range(len(states)):
            place = len(states) - 1 - turn if done & 1 else turn
            if not (full or moving[place]):
                continue
            state, best = states[place], -np.inf
            for action in range(actions):
                # Unsigned indices spare the compiled loop its checks for negative ones.
                pair = np.uint32(state * actions + action)
                value = rewards[pair]
                for outcome in range(first[pair], first[np.uint32(pair + 1)]):
                    value += weights[outcome] * values[targets[outcome]]
                best = max(best, value)
            if full:
                moving[place] = abs(best - values[state]) > change
            moved, largest = max(moved, abs(best - values[state])), max(largest, abs(best))
            values[state] = best
        done += 1
        if full and moved <= max(change, 2e-15 * largest):  # Rounding allows no better.
            return done, True
    return done, False
