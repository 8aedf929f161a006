"""Bellman's equations of a model, on sparse matrices: Q = rewards + gamma moves V."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from rlrobot.kernels import Floats, Ints
from rlrobot.worlds.mdp import FiniteMdp, Flags

ROUNDING = 1e-11  # Values that differ by this share of the largest are taken to be equal.
LARGE_STATES = 10_000


class Equations:
    """Values here are 0 in exits and walls: an exit's own value is paid on the way in."""

    def __init__(self, model: FiniteMdp, gamma: float) -> None:
        self.model, self.gamma = model, gamma
        outcomes = model.outcomes
        self.rewards = model.total(outcomes.chance * model.total_rewards(gamma))
        self.moves = sparse.csr_array(
            (outcomes.chance * ~outcomes.ends, outcomes.target, model.first),
            shape=(model.states * model.actions, model.states),
        )

    @cached_property
    def ending(self) -> Floats:
        """The chance that each action ends the episode."""
        return self.model.total(self.model.outcomes.chance * self.model.outcomes.ends)

    def expected(self, values: Floats | Flags) -> Floats:
        """The mean of `values` after each action, with 0 for an end."""
        return np.asarray(self.moves @ values).reshape(self.rewards.shape)

    def action_values(self, values: Floats) -> Floats:
        return self.rewards + self.gamma * self.expected(values)

    def values_of(self, actions: Ints) -> Floats:
        """By a direct solve. With no discount, NaN where the episode may never end."""
        states = np.arange(self.model.states)
        pairs = states * self.model.actions + actions
        moves, solvable = self.moves[pairs], self.model.live.copy()
        moves.eliminate_zeros()
        if self.gamma == 1:
            stuck = np.isinf(self.steps_to_end(self.only(actions))) & solvable
            solvable &= np.isinf(steps_from(stuck, moves.T))
        values = np.where(self.model.live, np.nan, 0.0)
        if solvable.any():
            system = sparse.eye_array(solvable.sum()) - self.gamma * moves[solvable][:, solvable]
            values[solvable] = _solved(system, self.rewards.ravel()[pairs][solvable])
        return values

    def only(self, actions: Ints) -> Flags:
        return np.asarray(np.arange(self.model.actions) == actions[:, None])

    def links(self, allowed: Flags) -> Any:
        """A matrix with an entry from each state to each that an allowed action can lead to."""
        model, (pair, chance, target, _, ends) = self.model, self.model.outcomes
        used = allowed.ravel()[pair] & ~ends & (chance > 0)
        entries = (chance[used], (pair[used] // model.actions, target[used]))
        return sparse.csr_array(entries, shape=(model.states, model.states))

    def steps_to_end(self, allowed: Flags) -> Floats:
        """The fewest allowed actions, with luck, before one that can end the episode."""
        can_end = np.asarray((allowed & (self.ending > 0)).any(axis=1))
        return steps_from(can_end, self.links(allowed).T)

    def toward_the_end(self, allowed: Flags) -> Ints:
        """In each state, the allowed action that is likeliest to get nearer to an end."""
        pair, chance, target, _, ends = self.model.outcomes
        steps = self.steps_to_end(allowed)
        nearer = ends | (steps[target] < steps[pair // self.model.actions])
        return np.asarray(np.where(allowed, self.model.total(chance * nearer), -1).argmax(axis=1))

    def with_exits(self, values: Floats) -> Floats:
        """`values` as users see them."""
        return np.where(self.model.live, values, self.model.exit_value)


def _solved(system: Any, rewards: Floats) -> Floats:
    from multiprocessing.pool import ThreadPool

    from scipy.sparse.linalg import splu

    # The diagonal dominates, so the order that keeps the factors sparse needs no pivots.
    factorize = partial(splu, system.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    if len(rewards) <= LARGE_STATES:
        return np.asarray(factorize().solve(rewards))
    with ThreadPool(1) as pool:  # This takes seconds, in which the main thread can hear Ctrl-C.
        return np.asarray(pool.apply(factorize).solve(rewards))


def tied(action_values: Floats) -> Flags:
    """The actions that are as good as the best."""
    best = action_values.max(axis=1, keepdims=True)
    return np.asarray(action_values >= best - ROUNDING * np.abs(best).max())


def steps_from(sources: Flags, links: Any) -> Floats:
    """The fewest links from any source to each state: infinite where there is no way."""
    from scipy.sparse.csgraph import dijkstra

    if not sources.any():
        return np.full(len(sources), np.inf)
    indices = np.flatnonzero(sources)
    return np.asarray(dijkstra(links, indices=indices, unweighted=True, min_only=True))
