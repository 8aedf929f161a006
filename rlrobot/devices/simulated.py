"""Simulators, and the wrapper that makes any of them a device."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from rlrobot.devices.protocol import Device, DeviceSpec, Reading
from rlrobot.errors import DeviceFault
from rlrobot.kernels import Floats, Numbers
from rlrobot.randomness import RandomGenerator


class Plant(Protocol):
    """A robot as the learning loop sees it."""

    def restart(self) -> Numbers:
        """Begin an episode, and return the sensors."""

    def advance(self, command: Floats) -> tuple[Numbers, int]:
        """Apply a command for one period. Return the sensors, and the ticks that really passed."""

    def was_obeyed(self) -> bool:
        """False if the last step's command was dropped, cut or replaced on its way to the motor."""

    def finish(self, measures: Floats) -> None:
        """End the episode, and write the measures that no sensor gives, such as motor load."""


class Simulator(Plant, Protocol):
    """A plant that is a named tuple of kernels, so that it can be fused with a learner."""

    @property
    def generator(self) -> RandomGenerator: ...


class SimulatedDevice(Device):
    """Runs a simulator step by step, unpaced. `measures` names what its `finish` writes."""

    is_physical = False
    is_seeded = True

    def __init__(
        self, spec: DeviceSpec, simulator: Simulator, measures: Sequence[str] = ()
    ) -> None:
        self.spec = spec
        self.simulator = simulator
        self._measures = measures
        self._ticks = self._loaded_ticks = 0
        self._squared_load = 0.0  # Summed over `_loaded_ticks`.
        self._running = False

    def reset(self, seed: int | None = None) -> Reading:
        self._add_load()
        if seed is not None:
            self.simulator.generator.words[:] = RandomGenerator.seeded(seed).words
        self._running = True
        return self._reading(self.simulator.restart(), (0.0,) * len(self.spec.commands))

    def step(self, command: Sequence[float]) -> Reading:
        applied = self.spec.limited(command)
        if not self._running:
            raise DeviceFault(f"The {self.spec.robot} is stopped. Call reset() first.")
        sensors, ticks = self.simulator.advance(np.array(applied))
        self._ticks += ticks
        return self._reading(sensors, applied)

    def was_obeyed(self) -> bool:
        return self.simulator.was_obeyed()

    def stop(self) -> None:
        self._running = False

    def diagnostics(self) -> dict[str, float]:
        self._add_load()
        if "load" not in self._measures:
            return {}
        return {"motor_load": math.sqrt(self._squared_load / max(self._ticks, 1))}

    def _add_load(self) -> None:
        """That of the latest episode, which the simulator forgets as it restarts."""
        if "load" in self._measures and self._ticks > self._loaded_ticks:
            self.simulator.finish(measured := np.zeros(len(self._measures)))
            load = float(measured[self._measures.index("load")])
            self._squared_load += load**2 * (self._ticks - self._loaded_ticks)
            self._loaded_ticks = self._ticks

    def _reading(self, sensors: Numbers, applied: Numbers) -> Reading:
        return Reading(self._ticks * self.spec.period_s, tuple(map(float, sensors)), applied)


class DevicePlant:
    """Lets a loop drive any device."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._promptness = 0  # Below 0, `applied` has more often shown the command before the last.

    def restart(self) -> Numbers:
        self.reading = self._reset()
        self._asked: list[Sequence[float]] = [self.reading.applied]
        return self.reading.sensors

    def advance(self, command: Floats) -> tuple[Numbers, int]:
        self._asked = [self._asked[-1], command.tolist()]
        earlier, self.reading = self.reading, self.device.step(self._asked[-1])
        return self.reading.sensors, self.device.spec.ticks_between(earlier, self.reading)

    def was_obeyed(self) -> bool:
        if (obeyed := self.device.was_obeyed()) is not None:
            return obeyed
        # A command may take a period to arrive.
        lagging, prompt = (
            self.device.spec.agree(each, self.reading.applied) for each in self._asked
        )
        self._promptness += prompt - lagging
        return prompt if self._promptness >= 0 else lagging

    def finish(self, measures: Floats) -> None:
        self.device.stop()
        if isinstance(self.device, SimulatedDevice):
            self.device.simulator.finish(measures)

    def _reset(self) -> Reading:
        return self.device.reset()


class SeededPlant(DevicePlant):
    """Makes a simulator of a device that simulates by itself: `generator` seeds each episode."""

    def __init__(self, device: Device, generator: RandomGenerator) -> None:
        super().__init__(device)
        self.generator = generator

    def advance(self, command: Floats) -> tuple[Numbers, int]:
        sensors, ticks = super().advance(command)
        spec = self.device.spec
        if ticks < 1:
            raise DeviceFault(
                f"The {spec.robot}'s clock stands still. Each step must add period_s to time_s."
            )
        return spec.sensed(sensors), ticks

    def was_obeyed(self) -> bool:
        return True  # What a simulator makes of a command is part of its physics.

    def _reset(self) -> Reading:
        reading = self.device.reset(self.generator.word())
        return reading._replace(sensors=self.device.spec.sensed(reading.sensors))
