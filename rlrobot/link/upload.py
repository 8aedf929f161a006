"""Puts a built firmware on a board, through its bootloader."""

from contextlib import closing, suppress
from pathlib import Path

from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.board import Board
from rlrobot.link.build import MAKE_ROOM, program_bytes, run_tool, uses_arduino_cli
from rlrobot.link.chips import BoardName
from rlrobot.link.messages import Hello, Status
from rlrobot.link.ports import Port, is_emulated
from rlrobot.link.usb import MEGA, UNO, find_board

BAUDS = {"optiboot": 115_200, "old": 57_600, "mega": 115_200}
# Each board's bootloader, its name to arduino-cli, and the flash memory left for a sketch.
BOARDS = {
    "uno": ("optiboot", "arduino:avr:uno", 32_256),
    "nano": ("optiboot", "arduino:avr:nano:cpu=atmega328", 30_720),
    "nano-old": ("old", "arduino:avr:nano:cpu=atmega328old", 30_720),
    "mega": ("mega", "arduino:avr:mega:cpu=atmega2560", 253_952),
}
GET_SYNC, IN_SYNC = b"0 ", b"\x14\x10"  # of the STK500 protocol


def known_type(port: Port, board: str) -> BoardName | None:
    """What `board`, or else the port's USB identity, says that the board is."""
    names: dict[str, BoardName] = {UNO: "uno", MEGA: "mega", "nano-old": "nano"}
    names |= {"uno": "uno", "nano": "nano", "mega": "mega"}
    if board == "auto" and not is_emulated(port.name):
        board = find_board(port.name).board
    return names.get(board)


def install(firmware: Path, port: Port, built_for: str, board: str = "auto") -> tuple[str, Hello]:
    """Upload the firmware and hear it answer. Returns the kind of board too."""
    if (known := known_type(port, board)) and (known == "mega") != (built_for == "mega"):
        raise BadInput(
            f"The board's type is {known}, and the firmware is for {built_for}. "
            "Set `type` under [board] in the rig."
        )
    if built_for == "mega":
        board = "mega"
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
        raise BadInput(
            f"The firmware takes {size:,} bytes, and this board holds {room:,}. {MAKE_ROOM}"
        )
    if uses_arduino_cli():
        complaint = run_tool(
            *("arduino-cli", "upload", "--fqbn", fqbn, "--port", port),
            *("--input-file", firmware, "--verify"),
        )
    else:
        chip, protocol = ("atmega2560", "wiring") if board == "mega" else ("atmega328p", "arduino")
        complaint = run_tool(
            *("avrdude", "-q", "-p", chip, "-c", protocol, "-P", port),
            *("-b", str(BAUDS[bootloader]), "-D", "-U", f"flash:w:{firmware}:i"),
        )
    if complaint is not None:
        raise DeviceFault(
            f"The upload to {port}, as to a {board}, failed:\n{complaint[-600:]}\n"
            "Check that it is an Uno R3, a classic Nano or a Mega 2560, with D0 and D1 free. "
            f"If so, name it with --board: {', '.join(BOARDS)}."
        )
