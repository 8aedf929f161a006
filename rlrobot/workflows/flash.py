"""`flash`: build the firmware, upload it, and hear it answer."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput, suggest
from rlrobot.link.board import Board
from rlrobot.link.build import firmware_hex, program_bytes
from rlrobot.link.messages import BRIDGES, Hello
from rlrobot.link.ports import Port, is_emulated
from rlrobot.link.upload import BOARDS, upload, which_nano
from rlrobot.link.usb import UNO, find_board
from rlrobot.workflows.monitor import Monitor


@dataclass(frozen=True)
class Flashed:
    port: str
    board: str
    bridge: str  # as the uploaded firmware itself says
    version: int
    program_bytes: int

    def as_json(self) -> dict[str, Any]:
        return vars(self)


def flash(
    port: str,
    *,
    bridge: str = "pwm-dir",
    board: str = "auto",
    monitor: Monitor | None = None,
) -> Flashed:
    """Put the firmware on an Uno or a Nano. On emu:// the board is blank, and is then discarded."""
    monitor, bridge, board = monitor or Monitor(), bridge.lower(), board.lower()
    for option, typed, known in (("bridge", bridge, BRIDGES), ("board", board, ("auto", *BOARDS))):
        if typed not in known:
            raise BadInput(f"There is no --{option} '{typed}'. {suggest(typed, known)}")
    if not is_emulated(port):
        port, model, _ = find_board(port)
        Port(port).close()  # A port that cannot be opened shows before the build.
        board = "uno" if board == "auto" and model == UNO else board

    monitor.note("Building the firmware.")
    firmware = firmware_hex(two_pwm_inputs=bridge == "two-pwm")
    monitor.note(f"Uploading it to {port}.")
    board, hello = (_onto_emulator if is_emulated(port) else _onto_board)(firmware, port, board)
    return Flashed(
        port, board, BRIDGES[hello.two_pwm_inputs], hello.version, program_bytes(firmware)
    )


def _upload(firmware: Path, device: str, board: str) -> str:
    board = which_nano(device) if board == "auto" else board
    upload(firmware, device, board)
    return board


def _onto_board(firmware: Path, port: str, board: str) -> tuple[str, Hello]:
    board = _upload(firmware, port, board)
    with closing(Port(port)) as line:
        return board, Board(line).greet()


def _onto_emulator(firmware: Path, address: str, board: str) -> tuple[str, Hello]:
    from rlrobot.link.emulator.options import parse_address
    from rlrobot.link.emulator.terminal import bootloader_port

    keys = "blank=true" + ("" if parse_address(address).bootloader else "&bootloader=optiboot")
    with closing(Port(f"{address}{'&' if '?' in address else '?'}{keys}")) as line:
        with bootloader_port(line.world) as device:
            board = _upload(firmware, device, board)
        return board, Board(line).greet()
