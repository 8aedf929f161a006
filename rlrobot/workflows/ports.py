"""`ports`: the USB serial ports, and which of them may be a robot's board."""

from dataclasses import dataclass

from rlrobot.link.usb import UsbPort, usb_ports


@dataclass(frozen=True)
class Ports:
    ports: tuple[UsbPort, ...]


def ports() -> Ports:
    """List them without opening any, so that no board is reset."""
    return Ports(tuple(usb_ports()))
