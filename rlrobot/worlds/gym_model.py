"""The model that an environment publishes as `P`, and whether its `step` keeps to it.

A wrapper, or a `step` with rules of its own, leaves `P` as it was. Only running it can tell.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints, Numbers
from rlrobot.randomness import RandomGenerator
from rlrobot.worlds.equations import Equations
from rlrobot.worlds.gym_survey import Step, steps_in
from rlrobot.worlds.mdp import FiniteMdp, Outcomes
from rlrobot.worlds.solvers import backward_induction

RESETS = 5000
ROUNDS, STEPS_A_ROUND = 40, 500
LOOK_AHEAD = 100  # Steps.
RANDOM_SHARE = 0.1
# The log odds against some probabilities at which they are given up. By Ville's inequality,
# true ones meet odds of x to 1 once in x times at most, however the actions were chosen.
SUSPECT, REJECTED = math.log(1e3), math.log(1e9)


def published_model(env: Any) -> FiniteMdp:
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    table, first_action = env.get_wrapper_attr("P"), int(env.action_space.start)
    chances: dict[tuple[int, int, float, bool], float] = {}
    try:
        for pair in range(states * actions):
            for chance, to, reward, ends in table[pair // actions][first_action + pair % actions]:
                outcome = pair, int(to), float(reward), bool(ends)
                chances[outcome] = chances.get(outcome, 0.0) + float(chance)
        rows = [(pair, chance, *rest) for (pair, *rest), chance in chances.items() if chance]
        outcomes = Outcomes._make(map(np.array, zip(*rows, strict=True)))
    except (LookupError, TypeError, ValueError) as error:
        raise BadInput(
            f"The model of {env.spec.id} should list (probability, next state, reward, "
            f"terminated) in P[state][action] for every state and action: {error!r}."
        ) from error
    start, sources = _start_of(env, states), outcomes.pair // actions
    # A state whose every action ends there for nothing is an exit, unless an episode goes on in it.
    idles = outcomes.ends & (outcomes.target == sources) & (outcomes.reward == 0)
    live = np.concatenate([sources[~idles], outcomes.target[~outcomes.ends], np.flatnonzero(start)])
    return FiniteMdp(actions, outcomes.where(np.isin(sources, live)), start, np.zeros(states))


def searching_steps(env: Any, model: FiniteMdp) -> list[Step]:
    """A run that heads for what it has tried least, as random actions seldom get to a goal."""
    generator = RandomGenerator.seeded(0)
    steps: list[Step] = []
    tries = np.zeros((model.states, model.actions))
    prospects = np.zeros_like(tries)

    def choose(observation: Numbers) -> int:
        state = int(observation[0])
        if not 0 <= state < model.states:
            return 0
        action = int((_novelty(tries[state]) + prospects[state]).argmax())
        if tries[state].min() == 0:
            action = int(tries[state].argmin())
        elif generator.fraction() < RANDOM_SHARE:
            action = generator.below(model.actions)
        tries[state, action] += 1
        return action

    run = steps_in(env, choose)
    for _ in range(ROUNDS):
        novelty = _novelty(tries).ravel()[model.outcomes.pair]
        curious = Equations(replace(model, outcomes=model.outcomes._replace(reward=novelty)), 0.95)
        prospects = backward_induction(curious, LOOK_AHEAD).action_values - curious.rewards
        steps += islice(run, STEPS_A_ROUND)
    return steps


def contradiction_of(model: FiniteMdp, steps: list[Step]) -> str | None:
    """How these steps contradict the model, if they do."""
    pairs, chances, targets, rewards, ends = model.outcomes
    counts = np.zeros(len(pairs))
    for (before, action, seen, reward, ended), count in Counter(steps).items():
        state, after = int(before[0]), int(seen[0])
        pair = state * model.actions + action
        listed = range(*model.first[pair : pair + 2]) if 0 <= state < model.states else ()
        for index in listed:
            is_paid = math.isclose(rewards[index], reward, rel_tol=1e-6)  # It may be a float32.
            if is_paid and (targets[index], ends[index]) == (after, ended):
                counts[index] += count
                break
        else:
            return (
                f"from state {state} it {'ended in' if ended else 'went to'} state {after} "
                f"with a reward of {reward:g}, which P does not list for that action"
            )
    odds = _log_odds_against(chances, counts, pairs)
    if max(odds.max(), odds.sum()) > REJECTED:
        return f"it has other probabilities, as in state {odds.argmax() // model.actions}"
    return None


def _novelty(tries: Floats) -> Floats:
    return np.asarray((1 + tries) ** -2.0)


def _start_of(env: Any, states: int) -> Floats:
    """The first that fits what `reset` does: the published chances, equal ones, or its counts."""
    seen = np.array([env.reset(seed=None if count else 0)[0] for count in range(RESETS)], dtype=int)
    if seen.min() < 0 or seen.max() >= states:
        raise BadInput(f"{env.spec.id} starts outside its own {states} states.")
    counts = np.bincount(seen, minlength=states).astype(float)
    for guess in (getattr(env.unwrapped, "initial_state_distrib", ()), counts > 0):
        shares = np.asarray(guess, dtype=float)
        if shares.shape == counts.shape and (shares[seen] > 0).all():
            shares, possible = shares / shares.sum(), shares > 0
            together = np.zeros(possible.sum(), dtype=np.int64)
            if _log_odds_against(shares[possible], counts[possible], together)[0] < SUSPECT:
                return np.asarray(shares)
    return np.asarray(counts / RESETS)


def _log_odds_against(chances: Floats, counts: Floats, groups: Ints) -> Floats:
    """For each group of outcomes, the Bayes factor of a Dirichlet prior around its chances."""
    prior = 3 * np.bincount(groups)[groups] * chances
    each = gammaln(prior + counts) - gammaln(prior) - xlogy(counts, chances)
    weight = np.maximum(np.bincount(groups, prior), 1)  # A group may be empty.
    together = gammaln(weight + np.bincount(groups, counts)) - gammaln(weight)
    return np.asarray(np.bincount(groups, each) - together)
