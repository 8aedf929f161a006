"""A simulated robot made of two plain functions."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar, cast

import numpy as np

from rlrobot.devices.protocol import Device, DeviceSpec, Reading
from rlrobot.errors import DeviceFault

State = TypeVar("State")

POKE_TICKS = 5


class ModelledDevice(Device, Generic[State]):
    """`start(random)` gives a first state, and `advance(state, command, random)` the next.

    The state is what the sensors read, unless `sense(state)` says otherwise.
    `random` is a NumPy generator, which `reset` seeds.
    """

    is_physical = False
    is_seeded = True

    def __init__(
        self,
        spec: DeviceSpec,
        start: Callable[[np.random.Generator], State],
        advance: Callable[[State, tuple[float, ...], np.random.Generator], State],
        sense: Callable[[State], Sequence[float]] | None = None,
    ) -> None:
        self.spec = spec
        self.functions = self._start, self._advance, self._sense = start, advance, sense
        self._random = np.random.default_rng(0)
        self._ticks = 0
        self._running = False

    def reset(self, seed: int | None = None) -> Reading:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self.state, self._running = self._start(self._random), True
        return self._reading((0.0,) * len(self.spec.commands))

    def step(self, command: Sequence[float]) -> Reading:
        applied = self.spec.limited(command)
        if not self._running:
            raise DeviceFault(f"The {self.spec.robot} is stopped. Call reset() first.")
        self.state = self._advance(self.state, applied, self._random)
        self._ticks += 1
        return self._reading(applied)

    def poke(self, strength: float) -> None:
        """An instant shove, from -1 to 1: what a few periods at that share of the limits do."""
        limits = (each.high if strength > 0 else each.low for each in self.spec.commands)
        command = tuple(abs(strength) * at if math.isfinite(at) else strength for at in limits)
        for _ in range(POKE_TICKS):
            self.state = self._advance(self.state, command, self._random)

    def stop(self) -> None:
        self._running = False

    def _reading(self, applied: tuple[float, ...]) -> Reading:
        sensed = self._sense(self.state) if self._sense else cast(Sequence[float], self.state)
        return Reading(self._ticks * self.spec.period_s, self.spec.sensed(sensed), applied)
