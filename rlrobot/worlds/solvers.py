"""Dynamic programming (Sutton and Barto, 2018, chapter 4).

To evaluate a policy, solve the model that follows it: with one action, `value_iteration` is
iterative evaluation and `policy_iteration` is one linear solve.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints
from rlrobot.worlds.equations import LARGE_STATES, ROUNDING, Equations, tied
from rlrobot.worlds.mdp import Flags
from rlrobot.worlds.sweeps import Backups, compiled_sweep, settle

TOLERANCE = 1e-9
LOOK_AHEAD_SWEEPS = 100
PATIENCE_SWEEPS = 500  # And one more for every ten states.
MAX_HORIZON_WORK = 10_000_000_000
STEP_OVERHEAD = 10_000  # A step of the horizon costs this many outcomes, besides its own.
TIE_DISCOUNT = 1e-4  # 1 - gamma, in the model that breaks ties.
SAME_STEPS = 0.01  # Actions whose mean steps to an end differ by less are equally quick.
LEAST_GAIN = 0.02  # In a large model, saving this share of the steps is not worth another solve.


class Plan(NamedTuple):
    values: Floats  # With exits at their own value, and walls NaN.
    action_values: Floats
    iterations: int


def value_iteration(equations: Equations, tolerance: float = TOLERANCE) -> Plan:
    """With a discount, no value is further than `tolerance` from the truth.

    With none there is no such bound, and sweeps go on until only rounding is left. Sweeps
    take about 1 / (1 - gamma) where episodes need not end, so policy iteration takes over in time.
    """
    model, gamma = equations.model, equations.gamma
    if gamma == 1:
        _check_can_end(equations)
    if gamma == 1 and _has_free_moves(equations):
        policy_iteration(equations)  # Only this can tell that the values are finite.
        values = equations.values_of(_first_policy(equations))
    else:
        # Low first values let the value of an exit win every maximum, and spread in one sweep.
        steps = 1 / (1 - gamma) if gamma < 1 else model.states
        usual = min(float(np.median(_row_max(equations.rewards)[model.live])), 0.0)
        values = np.where(model.live, usual * steps if model.actions > 1 else 0.0, 0.0)
    change = tolerance * (1 - gamma) / gamma if gamma else np.inf
    most = PATIENCE_SWEEPS + model.states // 10
    if sweeps := settle(Backups.of(equations), values, change, most):
        return _plan(equations, values, sweeps)
    exact = policy_iteration(equations)
    return exact._replace(iterations=most + exact.iterations)


def policy_iteration(equations: Equations) -> Plan:
    """It goes on only while some action is clearly better, so that ties cannot cycle.

    An improvement reaches one step further than the last, and a large model is slow to solve.
    So there, each improvement looks ahead by some sweeps.
    """
    if equations.gamma == 1:
        _check_can_end(equations)
    may_idle = equations.gamma == 1 and _has_free_moves(equations)
    looks_ahead = equations.model.states > LARGE_STATES and not may_idle
    actions, iterations = _first_policy(equations), 0
    while True:
        values = equations.values_of(actions)
        iterations += 1
        # Improvement leads to a policy that never ends only if some cycle has a positive reward.
        _refuse_endless(equations, np.isnan(values), "reward can be collected for ever from")
        action_values = equations.action_values(values)
        best = tied(action_values)
        kept = best[np.arange(len(actions)), actions]
        if kept.all():
            break
        if looks_ahead:
            compiled_sweep(Backups.of(equations), values, 0.0, 0, LOOK_AHEAD_SWEEPS)
            actions = equations.action_values(values).argmax(axis=1)
        else:
            actions = np.where(kept, actions, action_values.argmax(axis=1))
    if may_idle:
        _refuse_endless(
            equations, _idle_states(equations, values, best), "it is best never to end from"
        )
    return _plan(equations, values, iterations)


def backward_induction(equations: Equations, horizon: int) -> Plan:
    """Values, and the first actions' values, with `horizon` actions left."""
    longest = MAX_HORIZON_WORK // (equations.moves.nnz + STEP_OVERHEAD)
    if horizon > longest:
        raise BadInput(
            f"A horizon of {horizon:,} is too long: the limit for this world is {longest:,}. "
            "Leave it out for an infinite one."
        )
    values, action_values = np.zeros(equations.model.states), np.zeros_like(equations.rewards)
    for _ in range(horizon):
        action_values = equations.action_values(values)
        earlier, values = values, _row_max(action_values)
        if np.array_equal(earlier, values):
            break
    return Plan(equations.with_exits(values), action_values, horizon)


def best_actions(equations: Equations, action_values: Floats) -> Ints:
    """Of equally good actions, the one that ends the episode soonest; and of those, the lowest.

    Where time costs nothing, a greedy policy could otherwise wander for ever. This is policy
    iteration among the tied actions, on a model whose only reward is for ending.
    """
    model, best = equations.model, tied(action_values)
    if not (best.sum(axis=1) > 1)[model.live].any():
        return np.asarray(best.argmax(axis=1))
    outcomes = model.outcomes._replace(reward=model.outcomes.ends.astype(np.float64))
    race = Equations(
        replace(model, outcomes=outcomes, exit_value=np.zeros(model.states)), 1 - TIE_DISCOUNT
    )
    actions, earlier = race.toward_the_end(best), np.zeros(model.states)
    while True:
        values = race.values_of(actions)
        speeds = np.where(best, race.action_values(values), -1.0)
        quickest = speeds >= _row_max(speeds)[:, None] * (1 - TIE_DISCOUNT * SAME_STEPS)
        kept = quickest[np.arange(len(actions)), actions]
        # Values fall exponentially with the steps, so a power of them scales the steps.
        gains_little = model.states > LARGE_STATES and (values <= earlier ** (1 - LEAST_GAIN)).all()
        if kept.all() or gains_little:
            return np.asarray(quickest.argmax(axis=1))
        actions, earlier = np.where(kept, actions, speeds.argmax(axis=1)), values


def _plan(equations: Equations, values: Floats, iterations: int) -> Plan:
    return Plan(equations.with_exits(values), equations.action_values(values), iterations)


def _row_max(table: Floats) -> Floats:
    """Several times faster than `max(axis=1)` on short rows."""
    return np.asarray(np.asfortranarray(table).max(axis=1))


def _first_policy(equations: Equations) -> Ints:
    """One that ends wherever that is possible, as evaluation with no discount needs."""
    return equations.toward_the_end(np.ones_like(equations.rewards, dtype=bool))


def _has_free_moves(equations: Equations) -> bool:
    """Whether there is a choice, and some way of going on that costs nothing."""
    free = (equations.rewards >= 0) & (equations.ending == 0) & equations.model.live[:, None]
    return equations.model.actions > 1 and bool(free.any())


def _idle_states(equations: Equations, values: Floats, best: Flags) -> Flags:
    """The states in which every end is a loss, and that can put it off for ever at no cost."""
    idle = values < -ROUNDING * np.abs(values).max()
    while True:
        stays = (best & (equations.ending == 0) & (equations.expected(~idle) == 0)).any(axis=1)
        if stays[idle].all():
            return np.asarray(idle)
        idle &= stays


def _check_can_end(equations: Equations) -> None:
    steps = equations.steps_to_end(np.ones_like(equations.rewards, dtype=bool))
    who = "there is no way to an end" if equations.model.actions > 1 else "the policy finds no end"
    _refuse_endless(equations, np.isinf(steps) & equations.model.live, f"{who} from")


def _refuse_endless(equations: Equations, states: Flags, why: str) -> None:
    if states.any():
        raise BadInput(
            f"With no discount this world never ends: {why} "
            f"{equations.model.name_of(int(states.argmax()))}. "
            "Give --gamma below 1, or solve it with a --horizon."
        )
