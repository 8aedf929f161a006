"""What `gymnasium.make_vec` gives: copies of a simulated robot, stepped by one compiled call."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlrobot.control.operation import is_simulated
from rlrobot.errors import BadInput
from rlrobot.gym import OWN_ID, Observations, RobotEnv, reset_in_si, step_in_si
from rlrobot.kernels import Floats, Ints, calls_python, is_kernel, kernel
from rlrobot.learning.compiler import machine_code
from rlrobot.learning.copies import Copies, alike, shifted
from rlrobot.learning.protocol import Environment
from rlrobot.worlds.gym_bridge import gymnasium

Flags = NDArray[np.bool_]

MAX_COPIES = 100_000
REFUSED = -1
TERMINATED, TRUNCATED, MISSED_TICK, STEPPED, SUCCESS, ENDED = FLAGS = range(6)
# Keywords that ask for what only separate environments have.
SEPARATE = ("render_mode", "max_episode_steps")


def make(num_envs: int = 1, **keywords: Any) -> Any:
    """What cannot be compiled together, such as a port, is stepped a copy at a time."""
    if not (isinstance(num_envs, int | np.integer) and 1 <= num_envs <= MAX_COPIES):
        raise BadInput(f"num_envs should be from 1 to {MAX_COPIES:,}, not {num_envs!r}.")
    make_one = partial(gymnasium.make, OWN_ID, **keywords)
    if is_simulated(keywords.get("port", "sim")) and not any(map(keywords.get, SEPARATE)):
        single: Any = make_one().unwrapped
        one, other = (single.simulated(np.random.default_rng(seed)) for seed in (0, 1))
        if single.compiled and is_kernel(one) and not calls_python(one) and alike(one, other):
            return RobotVectorEnv(single, int(num_envs))
    return gymnasium.vector.SyncVectorEnv([make_one] * num_envs)


class RobotVectorEnv(gymnasium.vector.VectorEnv[Observations, Ints, NDArray[Any]]):
    """It gives just what a `SyncVectorEnv` of `single` would, for the same seeds and actions.

    So the step after an episode's end resets that copy, ignores its action, and pays nothing.
    """

    def __init__(self, single: RobotEnv, num_envs: int) -> None:
        self.task, self.num_envs, self._single = single.task, num_envs, single
        self.metadata = single.metadata | {
            "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP
        }
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        batched = partial(gymnasium.vector.utils.batch_space, n=num_envs)
        self.observation_space = batched(single.observation_space)
        self.action_space = batched(single.action_space)
        self._copies = Copies(single.simulated(np.random.default_rng(0)), num_envs)
        self._choices, self._scales = len(self.task.actions), self.task.scales
        self._measures = np.zeros(len(self.task.measures))
        self._actions = np.zeros(num_envs, dtype=np.int64)
        self._observations = np.zeros((num_envs, len(self._scales)), dtype=np.float32)
        self._begun, self._ended = np.zeros(num_envs, dtype=bool), np.zeros(num_envs, dtype=bool)
        self._code: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_code": None}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observations, dict[str, Any]]:
        """Copy n takes `seed + n`. The option `reset_mask` says which copies to reset."""
        count = self.num_envs
        seeds: Sequence[int | None] = [None] * count
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = range(seed, seed + count)
        elif seed is not None:
            seeds = seed
        if len(seeds) != count:
            raise BadInput(f"Give one seed, or one for each of {count} copies, not {len(seeds)}.")
        chosen = np.asarray((options or {}).get("reset_mask", np.ones(count, dtype=bool)))
        if chosen.shape != (count,) or chosen.dtype != bool:
            raise BadInput(f"reset_mask should be {count} booleans, one for each copy.")
        if not (self._begun | chosen).all():
            raise gymnasium.error.ResetNeeded("The first reset() must be of every copy.")
        for number in np.flatnonzero(chosen).tolist():
            if seeds[number] is not None or not self._begun[number]:
                random = gymnasium.utils.seeding.np_random(seeds[number])[0]
                self._copies.write(number, self._single.simulated(random))
        self._begun |= chosen
        self._ended |= chosen
        self._actions[:] = 0
        self._advance(chosen.copy())
        return self._observations.copy(), {}

    def step(self, actions: Ints) -> tuple[Observations, Floats, Flags, Flags, dict[str, Any]]:
        if not self._begun[0]:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        given = np.asarray(actions)
        if given.shape != self._actions.shape or given.dtype.kind not in "iub":
            raise BadInput(
                f"The actions should be {self.num_envs} whole numbers, "
                f"not {given.dtype} of shape {given.shape}."
            )
        self._actions[:] = given
        rewards, flags, endings = self._advance(self._begun)
        info = {"missed_tick": flags[MISSED_TICK], "_missed_tick": flags[STEPPED]}
        if endings:
            info["is_success"], info["_is_success"] = flags[SUCCESS], flags[ENDED]
        return self._observations.copy(), rewards, flags[TERMINATED], flags[TRUNCATED], info

    def _advance(self, chosen: Flags) -> tuple[Floats, Flags, int]:
        rewards, flags = np.zeros(self.num_envs), np.zeros((len(FLAGS), self.num_envs), dtype=bool)
        copies = self._copies.first, self._copies.stride, chosen, self._ended
        results = self._observations, rewards, flags, self._measures
        parts = *copies, self._actions, self._choices, self._scales, *results
        self._code = self._code or machine_code(step_copies, *parts)
        if (endings := self._code(*parts)) == REFUSED:
            wrong = self._actions[(self._actions < 0) | (self._actions >= self._choices)][0]
            raise BadInput(f"Each action should be from 0 to {self._choices - 1}, not {wrong}.")
        return rewards, flags, endings


@kernel
def step_copies(
    first: Environment,
    stride: int,
    chosen: Flags,
    ended: Flags,
    actions: Ints,
    choices: int,
    scales: Floats,
    observations: Observations,
    rewards: Floats,
    flags: Flags,
    measures: Floats,
) -> int:
    """Step the `chosen` copies, or reset those that have `ended`. Return how many end now."""
    wrong = endings = 0
    for copy in range(len(actions)):
        wrong += (actions[copy] < 0) | (actions[copy] >= choices)
    if wrong:
        return REFUSED
    for copy in range(len(actions)):
        if not chosen[copy]:
            continue
        environment = shifted(first, copy * stride)
        if ended[copy]:
            reset_in_si(environment, scales, observations[copy])
            ended[copy] = False
            continue
        rewards[copy], terminated, truncated, intact, success = step_in_si(
            environment, actions[copy], scales, observations[copy], measures
        )
        flags[STEPPED, copy], flags[MISSED_TICK, copy] = True, not intact
        if terminated or truncated:
            flags[TERMINATED, copy], flags[TRUNCATED, copy] = terminated, truncated
            flags[SUCCESS, copy], flags[ENDED, copy], ended[copy] = success, True, True
            endings += 1
    return endings
