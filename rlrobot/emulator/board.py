"""The emulated board and its clock. A robot's emulated rig is a subclass that wires up physics.

The chip is given the path that its inputs will take if its outputs stay as they are, and runs
until they change. The physics then follows it to that very cycle. So a control period costs two
exchanges with the chip, however fine the timing.
"""

import math
from abc import ABC, abstractmethod
from bisect import insort
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from rlrobot.emulator.chip import HZ, Chip, Inputs, Outputs, Upset
from rlrobot.emulator.options import BoardOptions
from rlrobot.emulator.pinout import Pinout
from rlrobot.errors import BadInput
from rlrobot.link.build import bootloader_hex


class EmulatedBoard(ABC):
    """`firmware` and `delay_s` are the rig's own, for an address that gives none."""

    def __init__(
        self, options: BoardOptions, pinout: Pinout, firmware: Callable[[], Path], delay_s: float
    ) -> None:
        if options.bootloader and (options.bootloader == "mega") != (pinout.board == "mega"):
            raise BadInput(f"An emulated {pinout.board} has no bootloader '{options.bootloader}'.")
        self.options, self.pinout = options, pinout
        self.delay_s = delay_s if options.delay_s is None else options.delay_s
        self.random = Random(options.seed)
        self.time_s = 0.0
        self.duty = 0.0  # that the motor gets
        self.outputs = Outputs(0, {pin: float(level) for pin, level in pinout.outputs.items()})
        self.clock_start_s = math.inf  # from which the timed faults count
        self.watch: Callable[[], None] = lambda: None  # called whenever time or a pin has moved
        self._events: list[tuple[float, Callable[[], None]]] = []
        self.chip = Chip(
            None if options.blank else options.firmware or firmware(),
            pinout,
            options.bootloader and bootloader_hex(options.bootloader),
            options.seed,
        )

    @abstractmethod
    def inputs(self, longest_s: float) -> Inputs:
        """What the sensors will give for up to `longest_s`, if no output changes."""

    @abstractmethod
    def follow(self, time_s: float) -> None:
        """Advance the physics from `self.time_s`."""

    @abstractmethod
    def respond(self, outputs: Outputs) -> None:
        """The output pins have changed."""

    @abstractmethod
    def operate(self, action: str) -> None:
        """The stand-in operator does what the host has asked of a person."""

    def inject(self, fault: str) -> None:
        """Inject now what the key FAULT_s would."""
        if fault == "hang":
            self.chip.upset = self.random.choice([Upset.HANG, Upset.DEAF_HANG])
        elif fault == "reboot":
            self.chip.upset = Upset.RESET
        else:
            raise BadInput(f"The emulated rig cannot inject '{fault}'.")

    def start_clock(self) -> None:
        self.clock_start_s = self.time_s
        for fault, seconds in self.options.injections().items():
            self.later(seconds, partial(self.inject, fault))

    def later(self, seconds: float, event: Callable[[], None]) -> None:
        insort(self._events, (self.time_s + seconds, event), key=lambda timed: timed[0])

    def run(self, longest_s: float) -> bytes:
        """Let up to `longest_s` pass, and return what the board sent."""
        events = self._events
        while events and events[0][0] <= self.time_s:
            events.pop(0)[1]()
        if events:
            longest_s = min(longest_s, events[0][0] - self.time_s)
        changes, sent = self.chip.run(self.inputs(longest_s))
        for outputs in changes:
            self._follow_to(outputs.cycle)
            self.outputs = outputs
            self.respond(outputs)
            self.watch()
        self._follow_to(self.chip.cycle)
        self.watch()
        return sent

    def _follow_to(self, cycle: int) -> None:
        self.follow(cycle / HZ)
        self.time_s = cycle / HZ
