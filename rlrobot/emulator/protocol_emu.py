"""pyserial's handler for emu://: the USB cable. Time passes only while the host waits on it."""

import math
from contextlib import AbstractContextManager
from random import Random
from typing import Any

from serial import SerialBase, SerialException

from rlrobot.emulator.board import EmulatedBoard
from rlrobot.emulator.ftdi import Ftdi
from rlrobot.emulator.terminal import bootloader_port
from rlrobot.emulator.wiring import WiredBoard
from rlrobot.link.ports import keys_of, with_keys
from rlrobot.robot import robot_for
from rlrobot.usercode import is_reference

# Of a rig's delay, what the firmware and the two frames' bytes take. USB takes the rest.
BOARD_DELAY_S = 0.0011
FROZEN_S = 1.0
JUNK_CHANCE = 0.2


class Serial(SerialBase):
    world: EmulatedBoard

    def open(self) -> None:
        address = str(self.port)
        rig = keys_of(address).get("rig")
        self.world = (WiredBoard if is_reference(rig) else robot_for(rig).emulated_rig)(address)
        options = self.world.options
        # Only the round trip matters to either end, so the way to the board carries all of it.
        self.usb_delay_s = max(self.world.delay_s - BOARD_DELAY_S, 0.0)
        self._ftdi = Ftdi(options.latency_s) if options.usb == "ftdi" else None
        self._has_frozen = False
        self._noise = Random(f"noise {options.seed}")
        self._arrived = bytearray()
        self._held_back = b""
        self.is_open = True

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.world.chip.close()

    @property
    def in_waiting(self) -> int:
        return len(self._arrived)

    def read(self, size: int = 1) -> bytes:
        deadline_s = self.clock_s() + (math.inf if self.timeout is None else self.timeout)
        while len(self._arrived) < size and self.clock_s() < deadline_s:
            self._run_to(deadline_s)
        self._check_cable()
        data = bytes(self._arrived[:size])
        del self._arrived[:size]
        return data

    def write(self, data: Any) -> int:
        options, world = self.world.options, self.world
        if not self._has_frozen and self._is_past(options.freeze_s):
            self._has_frozen = True
            self.sleep(FROZEN_S)
        elif options.stall and world.duty and self._noise.random() < options.stall:
            self.sleep(options.stall_s)
        self._check_cable()
        jitter_s = options.jitter_s and self._noise.uniform(-0.5, 0.5) * options.jitter_s
        world.chip.send(self._garble(bytes(data)), max(self.usb_delay_s + jitter_s, 0.0))
        return len(data)

    def reset_input_buffer(self) -> None:
        self._arrived.clear()

    def clock_s(self) -> float:
        return self.world.time_s

    def sleep(self, seconds: float) -> None:
        deadline_s = self.clock_s() + seconds
        while self.clock_s() < deadline_s:
            self._run_to(deadline_s)

    def upload_device(self) -> AbstractContextManager[str]:
        """Put a blank board in this one's place, and name a device that leads to its bootloader."""
        self.close()
        bootloader = self.world.options.bootloader or (
            "mega" if self.world.pinout.board == "mega" else "optiboot"
        )
        self.port = with_keys(str(self.port), blank="true", bootloader=bootloader)
        self.open()
        return bootloader_port(self.world)

    def _reconfigure_port(self) -> None:
        """pyserial calls this when a setting changes. The cable has none."""

    def _is_past(self, seconds: float | None) -> bool:
        return seconds is not None and self.world.time_s >= self.world.clock_start_s + seconds

    def _run_to(self, deadline_s: float) -> None:
        noise, options = self._noise, self.world.options
        if self._held_back:  # until USB's next packet
            sent = self._held_back + self._run_board(min(deadline_s, self.clock_s() + 0.001))
            self._held_back = b""
            self._arrived += self._garble(sent)
            return
        sent = self._run_board(deadline_s)
        if self.clock_s() < options.boot_s:
            sent = noise.randbytes(noise.randrange(80)) if noise.random() < JUNK_CHANCE else b""
        elif sent and options.split and noise.random() < options.split:
            cut = noise.randrange(len(sent))
            sent, self._held_back = sent[:cut], sent[cut:]
        self._arrived += self._garble(sent)

    def _run_board(self, deadline_s: float) -> bytes:
        """What comes through the USB bridge next."""
        if not self._ftdi:
            return self.world.run(deadline_s - self.clock_s())
        sent = self.world.run(min(deadline_s, self._ftdi.timer_ends_s) - self.clock_s())
        return self._ftdi.carry(sent, self.clock_s())

    def _check_cable(self) -> None:
        if not self.is_open or self._is_past(self.world.options.unplug_s):
            raise SerialException("the cable is pulled")

    def _garble(self, data: bytes) -> bytes:
        """Each byte, with the chance `corrupt`, has a bit flipped, or is dropped or doubled."""
        if not self.world.options.corrupt:
            return data
        garbled: list[int] = []
        for byte in data:
            if self._noise.random() < self.world.options.corrupt:
                flipped = byte ^ 1 << self._noise.randrange(8)
                garbled += self._noise.choice([[flipped], [], [byte, byte]])
            else:
                garbled.append(byte)
        return bytes(garbled)
