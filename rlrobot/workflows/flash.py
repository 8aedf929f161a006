"""`flash`: build the firmware, perhaps with a policy in it, upload it, and hear it answer."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput, suggest
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.files.sketches import OwnFirmware
from rlrobot.link.build import program_bytes
from rlrobot.link.ports import Port
from rlrobot.link.upload import BOARDS, install, known_type
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.policy import Policy
from rlrobot.robot import robot_for, robot_of
from rlrobot.settings import ParametersLike
from rlrobot.tasks.task import CUSTOM_PREFIX


@dataclass(frozen=True)
class Flashed:
    port: str | None = None  # With no port, only a header was written.
    board: str | None = None
    bridge: str | None = None  # as the uploaded firmware itself says
    build: str | None = None  # likewise
    version: int | None = None
    program_bytes: int | None = None
    firmware: Path | None = None
    table_bytes: int | None = None
    header: Path | None = None


def flash(
    port: str | None = None,
    *,
    policy: PolicyLike | None = None,
    rig: ParametersLike | None = None,
    sketch: PathLike | None = None,
    header: PathLike | None = None,
    bridge: str | None = None,
    board: str = "auto",
    force: bool = False,
    allow_unfit: bool = False,
    monitor: Monitor | None = None,
) -> Flashed:
    """Put the firmware on an Uno, a Nano or a Mega. On emu:// the board is then discarded.

    It is built for the [board] of `rig`, which may be a parts file. With none, the board's build is
    kept, but for a `bridge` that is named. A `policy` is built in, with the limits of `rig` or else
    its own rig's. `header` gets the policy as C, and needs no port.
    `sketch` is the folder of a robot of your own, which is built in place of our firmware.
    """
    if (board := board.lower()) not in (known := ("auto", *BOARDS)):
        raise BadInput(f"There is no --board '{board}'. {suggest(board, known)}")
    if policy is None and header is not None:
        raise BadInput("--header is about a policy. Name one with --policy.")
    if port is None and header is None:
        raise BadInput("Name the board with --port, or a file for the policy's C with --header.")

    policy = None if policy is None else load_policy(policy)
    if sketch is not None or (policy and policy.task_name.startswith(CUSTOM_PREFIX)):
        _check_own(port, policy, sketch, header, rig or bridge)
        firmware: Any = OwnFirmware(None if sketch is None else Path(sketch), policy)
    else:
        robot = robot_of(policy.task()) if policy else robot_for(rig)
        firmware = robot.firmware(policy, rig, bridge)
    if policy and not allow_unfit:
        policy.check_fit_to_deploy()
    if header is not None:
        firmware.save_header(header := Path(header), force)
    done = Flashed(table_bytes=firmware.table_bytes, header=header)
    if port is None:
        return done

    monitor = monitor or Monitor()
    with closing(Port(port)) as line:  # A port that cannot be opened shows before the build.
        built, built_for = firmware.build(line, monitor, known_type(line, board))
        monitor.note(f"Uploading it to {line.name}.")
        board, hello = install(built, line, built_for, board)
    driver, build = firmware.describe(hello)
    return replace(
        done,
        port=line.name,
        board=board,
        bridge=driver,
        build=build,
        version=hello.version,
        program_bytes=program_bytes(built),
        firmware=built,
    )


def _check_own(
    port: str | None, policy: Policy | None, sketch: object, header: object, parts: object
) -> None:
    if parts:
        raise BadInput("Your own sketch knows its parts. Leave out --rig and --bridge.")
    if policy and not policy.task_name.startswith(CUSTOM_PREFIX):
        raise BadInput(f"A policy for '{policy.task_name}' does not go with --sketch.")
    if policy and header is None:
        raise BadInput(
            "Your own robot's policy runs from the computer, with `rlrobot deploy`. "
            "To call it from a sketch, write it as C with --header."
        )
    if (port is None) != (sketch is None):
        raise BadInput("To upload your own robot's firmware, give both --sketch and --port.")
