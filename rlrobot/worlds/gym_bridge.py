"""Gymnasium's environments and spaces, as tasks read them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrobot.errors import BadInput, RlrobotError
from rlrobot.kernels import Numbers
from rlrobot.worlds.objects import NAMESPACE

try:
    import gymnasium as gymnasium
    from gymnasium import spaces as spaces
except ImportError as error:
    raise BadInput("This needs Gymnasium. Install it: pip install 'rlrobot[gym]'") from error

MAX_BOX_NUMBERS = 8


class Axis(NamedTuple):
    """One number of an observation, and its bounds."""

    low: float
    high: float
    whole: bool


def make(env_id: str, keywords: Mapping[str, Any], time_limit: int | None = None) -> Any:
    # Gymnasium would import what precedes a colon, and an ID may come from a stranger's file.
    if ":" in env_id:
        raise BadInput(
            f"'{env_id}' names a module. Import that yourself in Python, and give the bare ID."
        )
    if env_id.startswith(NAMESPACE) and env_id not in gymnasium.registry:
        raise BadInput(
            "This policy was learned on an environment object, which a file cannot hold. "
            "Pass that again: rlrobot.evaluate(policy, task=env)."
        )
    limit = {"max_episode_steps": time_limit} if time_limit else {}
    try:
        return gymnasium.make(env_id, **{**keywords, **limit, "disable_env_checker": True})
    except RlrobotError:
        raise
    except Exception as error:  # An environment may refuse its keywords in any way.
        raise BadInput(f"Gymnasium cannot make '{env_id}': {error}") from error


def actions_of(env: Any) -> range:
    space = env.action_space
    if not isinstance(space, spaces.Discrete):
        raise BadInput(
            f"{env.spec.id} takes actions from {space}. A table needs a Discrete action space."
        )
    return range(int(space.start), int(space.start + space.n))


def axes_of(space: Any) -> list[Axis]:
    if isinstance(space, spaces.Tuple):
        return [axis for part in space for axis in axes_of(part)]
    if isinstance(space, spaces.Discrete):
        lows, highs = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        lows, highs = np.zeros(space.shape), np.ones(space.shape)
    elif isinstance(space, spaces.Box) and math.prod(space.shape) <= MAX_BOX_NUMBERS:
        lows, highs = space.low, space.high
    else:
        raise BadInput(
            f"A table cannot cover observations from {space!s:.200}. It needs discrete ones, "
            f"or a Box of at most {MAX_BOX_NUMBERS} numbers."
        )
    whole = not isinstance(space, spaces.Box)
    bounds = zip(np.ravel(lows).tolist(), np.ravel(highs).tolist(), strict=True)
    return [Axis(float(low), float(high), whole) for low, high in bounds]


def observation_in(space: Any, numbers: Iterator[int]) -> Any:
    """The inverse of `numbers_of`, for a discrete space."""
    if isinstance(space, spaces.Tuple):
        return tuple(observation_in(part, numbers) for part in space)
    if isinstance(space, spaces.Discrete):
        return next(numbers)
    return np.fromiter(numbers, space.dtype, math.prod(space.shape)).reshape(space.shape)


def numbers_of(observation: Any) -> Numbers:
    if isinstance(observation, int):
        return (float(observation),)
    if isinstance(observation, tuple):
        return tuple(number for part in observation for number in numbers_of(part))
    return tuple(np.asarray(observation, dtype=np.float64).ravel().tolist())
