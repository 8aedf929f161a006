"""Which boards are plugged in, going by their USB identities. No port is opened."""

import os
from dataclasses import dataclass
from typing import Literal

from serial.tools.list_ports import comports

from rlrobot.errors import BadInput

ARDUINO, ARDUINO_ORG = 0x2341, 0x2A03
UNO, MEGA = "Arduino Uno", "Arduino Mega 2560"
_SUPPORTED = {
    **dict.fromkeys([0x0001, 0x0043, 0x0243, 0x006A], UNO),
    **dict.fromkeys([0x0010, 0x0042, 0x0210, 0x0242], MEGA),
}
# The vendor has the same products under both of its numbers.
_OTHER_ARDUINOS = {
    **dict.fromkeys([0x0069, 0x0369], "Arduino Uno R4 Minima"),
    **dict.fromkeys([0x1002, 0x006D], "Arduino Uno R4 WiFi"),
    **dict.fromkeys([0x0074, 0x0374], "Arduino Nano R4"),
    **dict.fromkeys([0x0036, 0x8036], "Arduino Leonardo"),
    0x0058: "Arduino Nano Every",
    0x8037: "Arduino Micro",
    0x8057: "Arduino Nano 33 IoT",
}
# A Nano, and most copies of the others, show only their USB bridge.
_BRIDGES = {
    (0x0403, 0x6001): "FTDI",
    (0x1A86, 0x7523): "CH340",
    (0x1A86, 0x55D4): "CH9102",
    (0x10C4, 0xEA60): "CP2102",
}


@dataclass(frozen=True)
class UsbPort:
    port: str
    board: str
    fit: Literal["likely", "unsupported", "unknown"]


def usb_ports() -> list[UsbPort]:
    found = []
    for info in sorted(comports()):
        vendor, product = info.vid, info.pid
        if vendor is None or product is None:
            continue
        is_arduino = vendor in (ARDUINO, ARDUINO_ORG)
        if is_arduino and product in _SUPPORTED:
            found.append(UsbPort(info.device, _SUPPORTED[product], "likely"))
        elif is_arduino and product in _OTHER_ARDUINOS:
            found.append(UsbPort(info.device, _OTHER_ARDUINOS[product], "unsupported"))
        elif bridge := _BRIDGES.get((vendor, product)):
            found.append(UsbPort(info.device, f"Nano or Uno ({bridge} bridge)", "likely"))
        else:
            words = "".join(filter(str.isprintable, info.description))
            found.append(UsbPort(info.device, f"{words} ({vendor:04x}:{product:04x})", "unknown"))
    return found


def find_board(name: str) -> UsbPort:
    """The board on this port, or the only likely one for `auto`. Refuses an unsupported one."""
    if name.lower() == "sim":
        raise BadInput("The port 'sim' has no board. Use emu://, auto, or the board's own port.")
    ports = usb_ports()
    if name.lower() != "auto":
        same = [each for each in ports if _identity(each.port) == _identity(name)]
        return _supported(same[0]) if same else UsbPort(name, "", "unknown")
    likely = [each for each in ports if each.fit == "likely"]
    if len(likely) > 1:
        names = ", ".join(each.port for each in likely)
        raise BadInput(f"Several boards are plugged in: {names}. Name the robot's with --port.")
    if likely:
        return likely[0]
    for each in ports:
        _supported(each)
    raise BadInput(
        "No Uno, Nano or Mega is plugged in. Try another USB cable, as some carry only power, "
        "and see `rlrobot ports`. Without a board, use --port emu://."
    )


def _identity(port: str) -> str:
    """The same for /dev/serial/by-id/... and its target, and for com3 and COM3."""
    return os.path.normcase(os.path.realpath(port) if port.startswith("/") else port)


def _supported(found: UsbPort) -> UsbPort:
    if found.fit == "unsupported":
        raise BadInput(
            f"The board on {found.port} is an {found.board}, which is not supported: "
            "the firmware needs a 328P or a 2560. Use an Uno R3, a classic Nano or a Mega 2560."
        )
    return found
