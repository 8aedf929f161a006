"""Judges two episodes at a time, a step of each in turn.

Each step waits on the one before it, so a processor has room to work on another episode meanwhile.
"""

from typing import Any, NamedTuple

import numpy as np

from rlrobot.controllers import ControlLaw
from rlrobot.kernels import Floats, Numbers, kernel
from rlrobot.learning.episodes import SUCCESS, Budget, Episodes, empty_rows, fill_row
from rlrobot.randomness import RandomGenerator
from rlrobot.tasks.environment import Scenario

IDLE = -1


class Lane(NamedTuple):
    """How far an episode has got."""

    episode: int  # Or `IDLE`.
    sensors: Numbers
    ticks: int
    steps: int
    reward: float


def control_in_turn(
    scenario: Scenario, law: ControlLaw, budget: Budget, measures: tuple[str, ...]
) -> Episodes:
    """What a compiled `control` gives, if only `reset` draws random numbers, and it forgets all."""
    from rlrobot.learning import compiler

    one, rows = (scenario, law), empty_rows(budget, measures)
    count = compiler.compiled(control_pairs)(one, _twin(one), budget, rows)
    return Episodes(rows[:count], measures)


def _twin(part: Any) -> Any:
    """A copy that shares its random generators, so that episodes start as they would one by one."""
    if isinstance(part, np.ndarray):
        return part.copy("A")
    is_own = isinstance(part, tuple) and not isinstance(part, RandomGenerator)
    return tuple.__new__(type(part), map(_twin, part)) if is_own else part


@kernel
def control_pairs(
    one: tuple[Scenario, ControlLaw],
    other: tuple[Scenario, ControlLaw],
    budget: Budget,
    rows: Floats,
) -> int:
    """Fill a row for each episode, in the order of their starts. There is at least one."""
    first = _begin(one, 0)
    second, begun, steps = Lane(IDLE, first.sensors, 1, 0, 0.0), 1, 0
    while True:
        if first.episode == IDLE or second.episode == IDLE:
            if begun < budget.episodes and steps < budget.enough_steps:
                if first.episode == IDLE:
                    first = _begin(one, begun)
                else:
                    second = _begin(other, begun)
                begun += 1
            elif first.episode == second.episode:
                return begun
        first, second, steps = _step(one, first, rows), _step(other, second, rows), steps + 2


@kernel
def _begin(pair: tuple[Scenario, ControlLaw], episode: int) -> Lane:
    sensors = pair[0].reset()
    pair[1].reset()
    return Lane(episode, sensors, 1, 0, 0.0)


@kernel
def _step(pair: tuple[Scenario, ControlLaw], lane: Lane, rows: Floats) -> Lane:
    (scenario, law), (episode, sensors, ticks, steps, reward) = pair, lane
    if episode == IDLE:
        return lane
    law.step(sensors, ticks)
    last, ticks = scenario.step(law.command)
    steps, reward = steps + 1, reward + last.reward
    if last.terminated or last.truncated:
        row, episode = rows[episode], IDLE
        fill_row(row, steps, reward, last.terminated, scenario.conclude(last, row[SUCCESS + 1 :]))
    return Lane(episode, last.observation, ticks, steps, reward)
