"""`ports`: the USB serial ports, and which of them may be the cart's board."""

from dataclasses import dataclass
from typing import Any

from rlrobot.link.usb import UsbPort, usb_ports


@dataclass(frozen=True)
class Ports:
    ports: tuple[UsbPort, ...]

    def as_json(self) -> dict[str, Any]:
        return {"ports": [each._asdict() for each in self.ports]}


def ports() -> Ports:
    """List them without opening any, so that no board is reset."""
    return Ports(tuple(usb_ports()))
