"""A USB bridge's latency timer, which holds readings back: how to shorten it on each system."""

import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

IOSSDATALAT = 0x80085400  # macOS's ioctl for a serial port's receive latency


def ask_for_low_latency(port: Any) -> None:
    """Linux and macOS let a program ask. Not every driver listens."""
    with suppress(AttributeError, NotImplementedError, ValueError, OSError):
        if sys.platform == "darwin":
            import fcntl

            fcntl.ioctl(port.fileno(), IOSSDATALAT, struct.pack("L", 1))
        else:
            port.set_low_latency_mode(True)


def latency_advice(port: str, system: str = sys.platform) -> str:
    if system == "win32":
        return (
            "In Device Manager, open Ports (COM & LPT), this port's Properties, Port Settings, "
            "Advanced. Set Latency Timer to 1 ms, and plug the board in again."
        )
    if system == "darwin":
        return (
            "macOS has no setting for it, and this driver ignored the request for 1 ms. If FTDI's "
            "own driver is installed, remove it so that Apple's serves. Or use an Uno, or a Nano "
            "with a CH340 bridge."
        )
    name = Path(port).resolve().name if port.startswith(("/dev/tty", "/dev/serial")) else "ttyUSB0"
    return (
        "Set it to 1 ms each time that the board is plugged in: "
        f"`echo 1 | sudo tee /sys/bus/usb-serial/devices/{name}/latency_timer`."
    )
