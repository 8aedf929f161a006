"""A port carries bytes and keeps the time, for a real board or an emulated one."""

import errno
import sys
import time
from contextlib import suppress
from typing import Protocol

import serial

from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.messages import BAUD

# Just over the usual period, and short enough that the board hears several pings in 100 ms.
READ_TIMEOUT_S = 0.022
WRITE_TIMEOUT_S = 0.5


class Port(Protocol):
    name: str

    def read(self, *, wait: bool) -> bytes:
        """All that has arrived. With `wait`, up to `READ_TIMEOUT_S` passes until something has."""

    def write(self, data: bytes) -> None: ...

    def clock_s(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...

    def close(self) -> None: ...


class Unplugged(DeviceFault):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The link to {name} is lost, so the board brakes by itself. "
            "Check the USB cable and the board's power, then run again."
        )


def is_emulated(port: str) -> bool:
    return port.lower().startswith("emu:")


def open_port(name: str) -> Port:
    if is_emulated(name):
        from rlrobot.link.emulator.port import EmulatedPort

        return EmulatedPort(name, READ_TIMEOUT_S)
    return SerialPort(name)


class SerialPort:
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            self._serial = serial.Serial(
                name, BAUD, timeout=READ_TIMEOUT_S, write_timeout=WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot open the port '{name}': {_explain(error)}") from error
        if sys.platform == "linux":
            with suppress(ValueError):  # only some adapters have the setting
                self._serial.set_low_latency_mode(True)

    def read(self, *, wait: bool) -> bytes:
        try:
            data = self._serial.read(1) if wait else b""
            return data + self._serial.read(self._serial.in_waiting)
        except OSError as error:
            raise Unplugged(self.name) from error

    def write(self, data: bytes) -> None:
        try:
            self._serial.write(data)
        except OSError as error:
            raise Unplugged(self.name) from error

    def clock_s(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def close(self) -> None:
        with suppress(OSError):
            self._serial.close()


def _explain(error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT:
            return (
                "there is no such port. Plug the board in and give its port, such as "
                "/dev/ttyACM0 or COM3, or use emu:// for an emulated one."
            )
        case errno.EACCES:
            return "permission denied. On Linux, join the dialout group and log in again."
        case errno.EBUSY | errno.EAGAIN:
            return "another program is using it. Close that, the Arduino IDE's monitor for one."
    return f"{error}. Is it the board's serial port?"
