"""A port carries bytes and keeps the time, for a real board or an emulated one."""

import errno
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import quote, unquote

import serial

from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.latency import ask_for_low_latency
from rlrobot.link.messages import BAUD
from rlrobot.link.usb import find_board

# Just over the usual period, and short enough that the board hears several pings in 100 ms.
READ_TIMEOUT_S = 0.022
WRITE_TIMEOUT_S = 0.5
CASED_KEYS = ("rig", "firmware")  # They may name files.

serial.protocol_handler_packages.append("rlrobot.emulator")


class Unplugged(DeviceFault):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The link to {name} is lost, so the board brakes by itself. "
            "Check the USB cable and the board's power, then run again."
        )


def is_emulated(port: str) -> bool:
    return port.lower().startswith("emu:")


def keys_of(address: str) -> dict[str, str]:
    base, _, query = address.partition("?")
    if base.lower() not in ("emu://", "emu:///"):
        raise BadInput(
            f"'{address}' is no emulator address. Write emu:// or emu://?key=value&key=value."
        )
    keys: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        key, _, value = (unquote(part).strip() for part in pair.partition("="))
        if (key := key.lower()) in keys:
            raise BadInput(f"'{address}' gives '{key}' twice. Remove one.")
        keys[key] = value if key in CASED_KEYS else value.lower()
    return keys


def with_keys(address: str, **changed: str) -> str:
    keys = keys_of(address) | changed
    return "emu://?" + "&".join(f"{key}={quote(value)}" for key, value in keys.items())


class Port:
    """Opens a device's name, `auto` or an emu:// address."""

    is_resumed = False  # An earlier device has left this connection open.

    def __init__(self, name: str, baud: int = BAUD) -> None:
        if is_emulated(name):
            keys_of(name)  # pyserial would take a malformed address for a device's name.
        self.name, self._baud = name if is_emulated(name) else find_board(name).port, baud
        self._open()
        self.clock_s: Callable[[], float] = getattr(self.serial, "clock_s", time.perf_counter)
        self.sleep: Callable[[float], None] = getattr(self.serial, "sleep", time.sleep)

    @property
    def world(self) -> Any:
        """The emulated rig behind an emu:// port, for tests. The host's code never reads it."""
        return self.serial.world

    def ask_stand_in(self, action: str) -> None:
        """On emu://, a stand-in does what the person at a real rig has just been asked to."""
        if is_emulated(self.name):
            self.world.operate(action)

    def poke(self, strength: float) -> None:
        """On emu://, a stand-in knocks the robot, from -1 to 1."""
        if is_emulated(self.name):
            self.world.poke(strength)

    @contextmanager
    def uploading(self) -> Iterator[str]:
        """Give the port up meanwhile, and name the device for an uploader to open."""
        if is_emulated(self.name):
            with self.serial.upload_device() as device:
                yield device
        else:
            self.close()
            yield self.name
            self._open()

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

    def _open(self) -> None:
        try:
            self.serial: Any = serial.serial_for_url(
                self.name,
                self._baud,
                timeout=READ_TIMEOUT_S,
                write_timeout=WRITE_TIMEOUT_S,
                exclusive=True,
            )
        except BadInput:
            raise
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot open the port '{self.name}': {_explain(error)}") from error
        ask_for_low_latency(self.serial)


class HeldPort(str):
    """A port's name, on which one device after another shares a connection.

    Opening a port resets its board. So, within a `with` block, the board keeps its homing.
    """

    _port: Port | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._port:
            self._port.close()

    def borrow(self) -> Port:
        if self._port:
            self._port.is_resumed = True
        else:
            self._port = Port(str(self))
        return self._port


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
