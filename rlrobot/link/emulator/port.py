"""The USB cable to the emulated board. Time passes only while the host waits on it."""

import math
from random import Random

from rlrobot.link.emulator.options import parse_address
from rlrobot.link.emulator.world import World
from rlrobot.link.ports import Unplugged

# Of a rig's delay, what the firmware and the two frames' bytes take. USB takes the rest.
BOARD_DELAY_S = 0.0011


class EmulatedPort:
    def __init__(self, name: str, read_timeout_s: float) -> None:
        options = parse_address(name)
        self.name = name
        self.world = World(options)
        self.corrupt = options.corrupt
        self.unplug_s = math.inf if options.unplug_s is None else options.unplug_s
        # Only the round trip matters to either end, so the way to the board carries all of it.
        self.usb_delay_s = max(self.world.rig.link.delay_s - BOARD_DELAY_S, 0.0)
        self._read_timeout_s = read_timeout_s
        self._noise = Random(f"noise {options.seed}")
        self._arrived = bytearray()

    def read(self, *, wait: bool) -> bytes:
        world = self.world
        deadline_s = world.time_s + self._read_timeout_s
        while wait and not self._arrived and world.time_s < deadline_s:
            self._arrived += world.run(deadline_s - world.time_s)
        self._check_cable()
        data = self._garble(self._arrived)
        self._arrived.clear()
        return data

    def write(self, data: bytes) -> None:
        self._check_cable()
        self.world.chip.send(self._garble(data), self.usb_delay_s)

    def clock_s(self) -> float:
        return self.world.time_s

    def sleep(self, seconds: float) -> None:
        deadline_s = self.world.time_s + seconds
        while self.world.time_s < deadline_s:
            self._arrived += self.world.run(deadline_s - self.world.time_s)

    def close(self) -> None:
        self.world.chip.close()

    def _check_cable(self) -> None:
        if self.world.time_s - self.world.first_cue_s >= self.unplug_s:
            raise Unplugged(self.name)

    def _garble(self, data: bytes | bytearray) -> bytes:
        """Each byte, with the chance `corrupt`, has a bit flipped, or is dropped or doubled."""
        if not self.corrupt:
            return bytes(data)
        garbled: list[int] = []
        for byte in data:
            if self._noise.random() < self.corrupt:
                flipped = byte ^ 1 << self._noise.randrange(8)
                garbled += self._noise.choice([[flipped], [], [byte, byte]])
            else:
                garbled.append(byte)
        return bytes(garbled)
