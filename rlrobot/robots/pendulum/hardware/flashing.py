"""The cart's firmware: for which bridge it is built, and with which policy in it."""

from contextlib import suppress
from pathlib import Path

from rlrobot.errors import BadInput, DeviceFault, suggest
from rlrobot.files.c_tables import Header, save_header
from rlrobot.link.board import Board
from rlrobot.link.build import firmware_hex
from rlrobot.link.messages import BRIDGES, Hello, Status
from rlrobot.link.ports import Port
from rlrobot.monitor import Monitor
from rlrobot.policy import Policy
from rlrobot.rig import RigLike, load_rig
from rlrobot.robots.pendulum.hardware.c_export import header_of


class CartFirmware:
    def __init__(self, policy: Policy | None, rig: RigLike | None, bridge: str | None) -> None:
        self._bridge = bridge and bridge.lower()
        if self._bridge is not None and self._bridge not in BRIDGES:
            raise BadInput(f"There is no --bridge '{bridge}'. {suggest(self._bridge, BRIDGES)}")
        self._header = header_of(policy, load_rig(rig) if rig else None) if policy else None
        self.table_bytes = self._header.table_bytes if self._header else None

    def save_header(self, path: Path, force: bool) -> None:
        assert self._header
        save_header(self._header, path, force)

    def build(self, port: Port, monitor: Monitor) -> Path:
        bridge = self._bridge or _present_bridge(port, monitor)
        monitor.note("Building the firmware.")
        return firmware_with(self._header, bridge)

    def bridge_of(self, hello: Hello) -> str:
        return BRIDGES[hello.bridge]


def firmware_with(policy: Header | None, bridge: str = BRIDGES[0]) -> Path:
    headers = {"policy.h": policy.text} if policy else {}
    return firmware_hex(bridge, headers)


def _present_bridge(line: Port, monitor: Monitor) -> str:
    board = Board(line, Status)
    with suppress(DeviceFault):  # Firmware of another version names its bridge all the same.
        board.greet()
    if hasattr(board, "hello"):
        return BRIDGES[board.hello.bridge]
    monitor.instruct(
        f"The board does not say which bridge it drives, so this builds for {BRIDGES[0]} "
        "(Cytron MD10C). For one with two PWM inputs (BTS7960), run again with --bridge two-pwm."
    )
    return BRIDGES[0]
