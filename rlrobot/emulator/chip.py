"""The emulated Uno, a subprocess that runs in lock-step. sim/emulator/harness.c is its side."""

import subprocess
import weakref
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from struct import Struct
from typing import NamedTuple

from rlrobot.errors import DeviceFault
from rlrobot.link.build import harness_program

HZ = 16_000_000

_ORDER = Struct("<QQ8dBBH")
_REPLY = Struct("<QHH")
_OUTPUTS = Struct("<QffBI")


class Upset(IntEnum):
    """What is done to the chip from outside."""

    NONE = 0
    RESET = 1
    HANG = 2
    DEAF_HANG = 3  # with interrupts off
    BRANCH = 4  # A copy of the chip runs in its place,
    RETURN = 5  # until this brings back the chip as it was.


class Inputs(NamedTuple):
    """The input pins for the next `seconds`."""

    seconds: float
    paths: tuple[float, ...]  # For each encoder, its count and slope at either end.
    contacts: int  # The levels of port C.


class Outputs(NamedTuple):
    """The output pins from `cycle` on: the PWM pins' shares of time high, and port B's levels."""

    cycle: int
    d9: float
    d10: float
    port_b: int
    since_tick: int = 0  # cycles since the millisecond's timer called for a sample

    def is_high(self, arduino_pin: int) -> bool:
        return bool(self.port_b >> (arduino_pin - 8) & 1)


class Chip:
    def __init__(self, firmware: Path | None, bootloader: Path | None = None) -> None:
        # In a session of its own, Ctrl-C does not reach it. It ends when its input does.
        process = subprocess.Popen(
            [harness_program(), firmware or "-", *filter(None, [bootloader])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        self._orders, self._replies = process.stdin, process.stdout
        self.close = weakref.finalize(self, _end, process)
        self.cycle = 0
        self.upset = Upset.NONE  # takes effect when the chip next runs
        self._incoming, self._arrival = b"", 0
        self._in_step = True

    def send(self, data: bytes, delay_s: float) -> None:
        """Put bytes on their way to the UART."""
        self._incoming += data
        self._arrival = self.cycle + round(delay_s * HZ)

    def branch(self, upset: Upset) -> None:
        """Take `BRANCH` or `RETURN` at once, so that a forked process can run on a copy."""
        self._orders.write(_ORDER.pack(0, 0, *[0.0] * 8, 0, upset, 0))
        self._orders.flush()
        self._replies.read(1)

    def run(
        self, cycles: int, paths: tuple[float, ...], contacts: int
    ) -> tuple[list[Outputs], bytes]:
        """Run for up to `cycles`, with these `Inputs`. Returns changes and the bytes sent."""
        if not self._in_step:
            raise DeviceFault("The emulator has stopped. Run again.")
        self._in_step = False  # stays so if Ctrl-C cuts the exchange short
        data, self._incoming = self._incoming[:4096], self._incoming[4096:]
        end = self.cycle + cycles
        order = _ORDER.pack(end, self._arrival, *paths, contacts, self.upset, len(data))
        self.upset = Upset.NONE
        with suppress(BrokenPipeError):
            self._orders.write(order + data)
            self._orders.flush()
        reply = self._replies.read(_REPLY.size)
        if not reply:
            raise DeviceFault("The emulator has crashed. If you changed the firmware, look there.")
        self.cycle, count, size = _REPLY.unpack(reply)
        changes = _OUTPUTS.iter_unpack(self._replies.read(count * _OUTPUTS.size))
        sent = self._replies.read(size)
        self._in_step = True
        return list(map(Outputs._make, changes)), sent


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(BrokenPipeError), process:
        pass
