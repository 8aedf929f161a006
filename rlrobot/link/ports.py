"""A port carries bytes and keeps the time, for a real board or an emulated one."""

import errno
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import serial

from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.latency import ask_for_low_latency
from rlrobot.link.messages import BAUD
from rlrobot.link.usb import find_board

if TYPE_CHECKING:
    from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig

# Just over the usual period, and short enough that the board hears several pings in 100 ms.
READ_TIMEOUT_S = 0.022
WRITE_TIMEOUT_S = 0.5

serial.protocol_handler_packages.append("rlrobot.emulator")


class Unplugged(DeviceFault):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The link to {name} is lost, so the board brakes by itself. "
            "Check the USB cable and the board's power, then run again."
        )


def is_emulated(port: str) -> bool:
    return port.lower().startswith("emu:")


class Port:
    """Opens a device's name, `auto` or an emu:// address."""

    def __init__(self, name: str, baud: int = BAUD) -> None:
        if is_emulated(name) and "://" not in name:
            raise BadInput(f"'{name}' is no emulator address. Write emu:// or emu://?key=value.")
        self.name = name if is_emulated(name) else find_board(name).port
        try:
            self.serial: Any = serial.serial_for_url(
                self.name,
                baud,
                timeout=READ_TIMEOUT_S,
                write_timeout=WRITE_TIMEOUT_S,
                exclusive=True,
            )
        except BadInput:
            raise
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot open the port '{self.name}': {_explain(error)}") from error
        ask_for_low_latency(self.serial)
        self.clock_s: Callable[[], float] = getattr(self.serial, "clock_s", time.perf_counter)
        self.sleep: Callable[[float], None] = getattr(self.serial, "sleep", time.sleep)

    @property
    def world(self) -> "EmulatedRig":
        """The truth behind an emulated port."""
        world: EmulatedRig = self.serial.world
        return world

    def read(self, *, wait: bool) -> bytes:
        """All that has arrived. With `wait`, up to `READ_TIMEOUT_S` passes until something has."""
        try:
            data: bytes = self.serial.read(1) if wait else b""
            if waiting := self.serial.in_waiting:
                data += self.serial.read(waiting)
        except OSError as error:
            raise Unplugged(self.name) from error
        return data

    def write(self, data: bytes) -> None:
        try:
            self.serial.write(data)
        except OSError as error:
            raise Unplugged(self.name) from error

    def close(self) -> None:
        with suppress(OSError):
            self.serial.close()


def _explain(error: Exception) -> str:
    # On Windows, pyserial gives the cause only as text, and a port in use is "access denied".
    causes = {"PermissionError(": errno.EBUSY, "FileNotFoundError(": errno.ENOENT}
    in_text = next((code for text, code in causes.items() if text in str(error)), None)
    match getattr(error, "errno", None) or in_text:
        case errno.ENOENT:
            return (
                "there is no such port. Plug the board in and see `rlrobot ports`, "
                "or use emu:// for an emulated one."
            )
        case errno.EACCES:
            return "permission denied. On Linux, join the dialout group and log in again."
        case errno.EBUSY | errno.EAGAIN:
            return "another program is using it. Close that, the Arduino IDE's monitor for one."
    return f"{error}. Is it the board's serial port?"
