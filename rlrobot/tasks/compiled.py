"""A `DeviceTask`'s plain functions as one piece of machine code.

The loops call it by its address, so they are compiled once for all such tasks, and cached.
"""

import math
from collections import namedtuple
from functools import cached_property
from inspect import isfunction
from typing import Any, NamedTuple

import numpy as np

from rlrobot.devices.modelled import ModelledDevice
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints, Numbers, cache_padded, call_native, kernel, tuple_like
from rlrobot.learning.protocol import Outcome
from rlrobot.randomness import RandomGenerator
from rlrobot.usercode import CodeError, arguments_taken, blamed, place_of

# What a step comes to.
GOES_ON, FAILED, AT_GOAL, BROKEN = range(4)
STEP = -1  # In place of a seed, which begins an episode.


class CompiledScenario(NamedTuple):
    address: int
    numbers: Floats  # The sensors, the reward, the command and the state.
    random: Any
    generator: RandomGenerator
    like: Numbers  # A reading.
    has_goal: bool
    time_limit_ticks: int
    progress: Ints  # The ticks so far, and what the last came to.

    @kernel
    def reset(self) -> Numbers:
        self.progress[0] = 0
        return self.run(self.generator.word())

    @kernel
    def step(self, command: Floats) -> tuple[Outcome, int]:
        for channel in range(len(command)):
            self.numbers[len(self.like) + 1 + channel] = command[channel]
        sensors = self.run(STEP)
        self.progress[0] += 1
        terminated = self.progress[1] != GOES_ON
        truncated = not terminated and self.progress[0] >= self.time_limit_ticks
        return Outcome(sensors, self.numbers[len(self.like)], terminated, truncated, True), 1

    @kernel
    def run(self, seed: int) -> Numbers:
        self.progress[1] = call_native(self.address, seed, self.numbers, self.random)
        if self.progress[1] == BROKEN:
            raise CodeError(
                "A compiled function of your task raised an error, or gave a sensor or a reward "
                "that is no finite number. Leave out compiled=True to see where."
            )
        return tuple_like(self.like, self.numbers)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return bool(self.progress[1] == AT_GOAL if self.has_goal else last.truncated)


class CompiledModel:
    """Compiles on first use, in each process that it is sent to."""

    def __init__(self, device: Any, failed: Any, reward: Any, goal: Any) -> None:
        if type(device).step is not ModelledDevice.step:
            raise BadInput("compiled=True needs a simulator that is a plain ModelledDevice.")
        self._given = device, failed, reward, goal
        for function in (*device.functions, failed, reward, goal):
            if function and not isfunction(function):
                raise BadInput(
                    f"compiled=True takes plain functions, unlike {place_of(function)}. "
                    "Write it with def or lambda."
                )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given

    def scenario(self, generator: RandomGenerator, ticks: int) -> CompiledScenario:
        from rlrobot.learning.numpy_random import new_state

        (code, size), (device, _, _, goal) = self._code, self._given
        like, progress = (0.0,) * len(device.spec.sensors), np.zeros(2, dtype=np.int64)
        numbers, random, progress = map(cache_padded, (np.zeros(size), new_state(), progress))
        parts = numbers, random, generator, like, goal is not None, ticks, progress
        return CompiledScenario(code.address, *parts)

    @cached_property
    def _code(self) -> tuple[Any, int]:
        from numba import carray

        from rlrobot.learning import compiler, numpy_random
        from rlrobot.learning.intrinsics import loaded, store
        from rlrobot.learning.user_kernels import Freezer

        device, *rules = self._given
        spec, frozen = device.spec, Freezer(may_allocate=True).function
        with blamed("Your task"):
            device.reset(0)
        like = _like(device.state)
        start, advance, sense, failed, reward, goal = (
            frozen(given or otherwise)
            for given, otherwise in zip(
                (*device.functions, *rules),
                (None, None, lambda state: state, _never, lambda sensors, command: 0.0, _never),
                strict=True,
            )
        )
        if rules[1] and arguments_taken(rules[1]) < 2:
            of_sensors, reward = reward, compiler.callable_in_kernels(lambda s, _: of_sensors(s))
        reading, commanded = (
            namedtuple("Channels", [each.name for each in side])._make([0.0] * len(side))  # type: ignore[attr-defined]
            for side in (spec.sensors, spec.commands)
        )
        limits = np.array([(each.low, each.high) for each in spec.commands], dtype=np.float64)
        sensed, asked, kept = len(reading), len(commanded), np.size(like)
        size, plain = sensed + 1 + asked + kept, tuple(commanded)
        seeded, generator_of = numpy_random.seed, numpy_random.generator_of

        def run(seed: int, numbers_at: Any, random_at: Any) -> int:
            numbers, words = carray(numbers_at, size), carray(random_at, numpy_random.SIZE)
            command, state = numbers[sensed + 1 : size - kept], numbers[size - kept :]
            if seed == STEP:
                for channel in range(asked):
                    low, high = limits[channel, 0], limits[channel, 1]
                    command[channel] = min(max(command[channel], low), high)
                applied = tuple_like(plain, command)
                is_whole = store(advance(loaded(like, state), applied, generator_of(words)), state)
            else:
                seeded(words, seed)
                is_whole = store(start(generator_of(words)), state)
            is_whole &= store(sense(loaded(like, state)), numbers[:sensed])
            sensors, ending = tuple_like(reading, numbers), GOES_ON
            if seed != STEP:
                numbers[sensed] = 0.0
            elif failed(sensors):
                numbers[sensed], ending = -1.0, FAILED
            elif goal(sensors):
                numbers[sensed], ending = 1.0, AT_GOAL
            else:
                numbers[sensed] = reward(sensors, tuple_like(commanded, command))
            for place in range(sensed + 1):
                is_whole &= math.isfinite(numbers[place])
            return ending if is_whole else BROKEN

        return compiler.native(run, on_error=BROKEN), size


def _never(sensors: Any) -> bool:
    return False


def _like(state: Any) -> Any:
    """A state of the same form, in floats."""
    members = state if isinstance(state, tuple | list | np.ndarray) else [state]
    if not all(isinstance(each, int | float | np.number) for each in members):
        raise BadInput(
            "With compiled=True a state is a number, or a flat tuple or array of numbers, "
            f"unlike {state!r:.80}."
        )
    if isinstance(state, tuple):
        return getattr(state, "_make", tuple)([0.0] * len(state))
    return np.zeros(len(state)) if members is state else 0.0
