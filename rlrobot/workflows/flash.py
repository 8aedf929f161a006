"""`flash`: build the firmware, perhaps with a policy in it, upload it, and hear it answer."""

from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput, DeviceFault, suggest
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.link.board import Board
from rlrobot.link.build import firmware_hex, program_bytes
from rlrobot.link.messages import BRIDGES, Hello
from rlrobot.link.ports import Port, is_emulated
from rlrobot.link.upload import BOARDS, upload, which_nano
from rlrobot.link.usb import UNO, find_board
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.rig import RigLike, load_rig
from rlrobot.robots.pendulum.hardware.c_export import Header, header_of, save_header


@dataclass(frozen=True)
class Flashed:
    port: str | None = None  # With no port, only a header was written.
    board: str | None = None
    bridge: str | None = None  # as the uploaded firmware itself says
    version: int | None = None
    program_bytes: int | None = None
    firmware: Path | None = None
    table_bytes: int | None = None
    header: Path | None = None

    def as_json(self) -> dict[str, Any]:
        paths = {key: str(value) for key, value in vars(self).items() if isinstance(value, Path)}
        return vars(self) | paths


def flash(
    port: str | None = None,
    *,
    policy: PolicyLike | None = None,
    rig: RigLike | None = None,
    header: PathLike | None = None,
    bridge: str | None = None,
    board: str = "auto",
    force: bool = False,
    allow_unfit: bool = False,
    monitor: Monitor | None = None,
) -> Flashed:
    """Put the firmware on an Uno or a Nano. On emu:// the board is then discarded.

    The board's bridge is kept unless one is named. A `policy` is built in, with the limits of `rig`
    or else its own rig's. `header` gets the policy as C, and needs no port.
    """
    bridge, board = bridge and bridge.lower(), board.lower()
    for option, typed, known in (("bridge", bridge, BRIDGES), ("board", board, ("auto", *BOARDS))):
        if typed is not None and typed not in known:
            raise BadInput(f"There is no --{option} '{typed}'. {suggest(typed, known)}")
    if policy is None and (rig is not None or header is not None):
        raise BadInput("--rig and --header are about a policy. Name one with --policy.")
    if port is None and header is None:
        raise BadInput("Name the board with --port, or a file for the policy's C with --header.")

    done, built_in = Flashed(), None
    if policy is not None:
        policy = load_policy(policy)
        built_in = header_of(policy, None if rig is None else load_rig(rig))
        if not allow_unfit:
            policy.check_fit_to_deploy()
        if header is not None:
            save_header(built_in, header := Path(header), force)
        done = Flashed(table_bytes=built_in.table_bytes, header=header)
    if port is None:
        return done

    if not is_emulated(port):
        port, model, _ = find_board(port)
        board = "uno" if board == "auto" and model == UNO else board
    monitor = monitor or Monitor()
    with closing(Port(port)) as line:  # A port that cannot be opened shows before the build.
        bridge = bridge or _present_bridge(line, monitor)

    monitor.note("Building the firmware.")
    firmware = firmware_with(built_in, bridge)
    monitor.note(f"Uploading it to {port}.")
    board, hello = (_onto_emulator if is_emulated(port) else _onto_board)(firmware, port, board)
    return replace(
        done,
        port=port,
        board=board,
        bridge=BRIDGES[hello.two_pwm_inputs],
        version=hello.version,
        program_bytes=program_bytes(firmware),
        firmware=firmware,
    )


def firmware_with(policy: Header | None, bridge: str | None = None) -> Path:
    headers = {"policy.h": policy.text} if policy else {}
    return firmware_hex(two_pwm_inputs=bridge == "two-pwm", headers=headers)


def _present_bridge(line: Port, monitor: Monitor) -> str:
    board = Board(line)
    with suppress(DeviceFault):  # Firmware of another version names its bridge all the same.
        board.greet()
    if hasattr(board, "hello"):
        return BRIDGES[board.hello.two_pwm_inputs]
    monitor.instruct(
        f"The board does not say which bridge it drives, so this builds for {BRIDGES[0]} "
        "(Cytron MD10C). For one with two PWM inputs (BTS7960), run again with --bridge two-pwm."
    )
    return BRIDGES[0]


def _upload(firmware: Path, device: str, board: str) -> str:
    board = which_nano(device) if board == "auto" else board
    upload(firmware, device, board)
    return board


def _onto_board(firmware: Path, port: str, board: str) -> tuple[str, Hello]:
    board = _upload(firmware, port, board)
    with closing(Port(port)) as line:
        return board, Board(line).greet()


def _onto_emulator(firmware: Path, address: str, board: str) -> tuple[str, Hello]:
    from rlrobot.emulator.terminal import bootloader_port
    from rlrobot.robots.pendulum.emulation.options import parse_address

    given, needed = parse_address(address), {"blank": "true", "bootloader": "optiboot"}
    keys = "&".join(f"{key}={value}" for key, value in needed.items() if not getattr(given, key))
    with closing(Port(f"{address}{'&' if '?' in address else '?'}{keys}")) as line:
        with bootloader_port(line.world) as device:
            board = _upload(firmware, device, board)
        return board, Board(line).greet()
