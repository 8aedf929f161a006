"""Puts a built firmware on a board, through its bootloader."""

from contextlib import closing, suppress
from pathlib import Path

from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.board import Board
from rlrobot.link.build import program_bytes, run_tool, uses_arduino_cli
from rlrobot.link.messages import Hello, Status
from rlrobot.link.ports import Port
from rlrobot.link.usb import UNO, find_board

BAUDS = {"optiboot": 115_200, "old": 57_600}
# Each board's bootloader, its name to arduino-cli, and the flash memory left for a sketch.
BOARDS = {
    "uno": ("optiboot", "arduino:avr:uno", 32_256),
    "nano": ("optiboot", "arduino:avr:nano:cpu=atmega328", 30_720),
    "nano-old": ("old", "arduino:avr:nano:cpu=atmega328old", 30_720),
}
GET_SYNC, IN_SYNC = b"0 ", b"\x14\x10"  # of the STK500 protocol


def install(firmware: Path, port: Port, board: str = "auto") -> tuple[str, Hello]:
    """Upload the firmware and hear it answer. Returns the kind of board too."""
    with port.uploading() as device:
        if board == "auto":
            board = "uno" if find_board(device).board == UNO else which_nano(device)
        upload(firmware, device, board)
    return board, Board(port, Status).greet()


def which_nano(port: str) -> str:
    """Ask the old bootloader, since an upload at the wrong rate takes a minute to fail."""
    with closing(Port(port, BAUDS["old"])) as line:
        with suppress(OSError):  # a pseudo-terminal has no DTR
            line.serial.dtr = False
            line.sleep(0.1)
            line.serial.dtr = True
        heard = b""
        for _ in range(4):
            line.sleep(0.25)
            if IN_SYNC in (heard := heard + line.read(wait=False)):
                return "nano-old"
            line.write(GET_SYNC)
    return "nano"


def upload(firmware: Path, port: str, board: str) -> None:
    """Write the firmware and read it back."""
    bootloader, fqbn, room = BOARDS[board]
    if (size := program_bytes(firmware)) > room:
        raise BadInput(f"The firmware takes {size:,} bytes, and this board holds {room:,}.")
    if uses_arduino_cli():
        complaint = run_tool(
            *("arduino-cli", "upload", "--fqbn", fqbn, "--port", port),
            *("--input-file", firmware, "--verify"),
        )
    else:
        complaint = run_tool(
            *("avrdude", "-q", "-p", "atmega328p", "-c", "arduino", "-P", port),
            *("-b", str(BAUDS[bootloader]), "-D", "-U", f"flash:w:{firmware}:i"),
        )
    if complaint is not None:
        raise DeviceFault(
            f"The upload to {port}, as to a {board}, failed:\n{complaint[-600:]}\n"
            "Check that the board is an Uno R3 or a classic Nano with nothing wired to D0 and D1. "
            f"If so, name it with --board: {', '.join(BOARDS)}."
        )
