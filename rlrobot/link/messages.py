"""The messages that every robot's firmware shares. A robot extends them with its own.

The C++ side is generated from these classes: after a change, run `python firmware/generate.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from struct import Struct
from typing import Annotated, ClassVar, TypeVar, dataclass_transform, get_type_hints

VERSION = 4
BAUD = 500_000
FULL_DUTY = 800

# A field's type carries its `struct` code.
U8 = Annotated[int, "B"]
U16 = Annotated[int, "H"]
U32 = Annotated[int, "I"]
I16 = Annotated[int, "h"]
I32 = Annotated[int, "i"]
F32 = Annotated[float, "f"]
Description = Annotated[bytes, "21s"]

Action = IntEnum("Action", "RESTART STOP CLEAR PLAY", start=0)
Fault = IntEnum("Fault", "NONE SILENCE", start=0)
Flag = IntFlag("Flag", "SWITCH_A SWITCH_B STOP_BUTTON HOMED HOT LOCATED")


@dataclass_transform()
class Message:
    """A subclass is a dataclass, sent as its `kind` and then its fields, little-endian."""

    kind: ClassVar[int]
    layout: ClassVar[Struct]

    def __init_subclass__(cls, kind: int | None = None) -> None:
        hints = get_type_hints(dataclass(cls), include_extras=True).values()
        codes = [hint.__metadata__[0] for hint in hints if hasattr(hint, "__metadata__")]
        cls.kind, cls.layout = kind or cls.kind, Struct("<" + "".join(codes))


class Hello(Message, kind=1):
    """From a board that waits for its limits. Every version starts with the first two fields."""

    version: U8
    bridge: U8  # the robot's number for its motor's driver
    policy: U32 = 0  # the built-in policy's fingerprint
    build: Description = b""  # the rest of what it was built for, in the robot's own code


class Status(Message, kind=2):
    """From the board, each period. A robot adds its readings."""

    sequence: U16
    time_ms: U32
    duty: I16
    delay_10us: U16
    load_squared: U16
    fault: U8
    acknowledged: U8
    bad_frames: U8


class Configure(Message, kind=4):
    """Answers `Hello`. A robot adds its limits."""

    period_ms: U8
    late_ms: U8  # A command this long after its reading is ignored.
    max_command: I16
    resumes: U8  # With 1, only the limits are new: the board keeps its homing and its fault.


class Request(Message, kind=5):
    """Sent until a status acknowledges its number, and obeyed once."""

    number: U8
    action: U8


class Drive(Message, kind=6):
    """The command that answers the status with this sequence number. It is never sent again."""

    sequence: U16
    duty: I16


class Ping(Message, kind=7):
    """Says only that the host is alive."""


class Echo(Message, kind=8):
    """Answers a status as a `Drive` would, to measure the delay with the motor off."""

    sequence: U16


RobotStatus = TypeVar("RobotStatus", bound=Status)


def pack(message: Message) -> bytes:
    return bytes([message.kind]) + message.layout.pack(*vars(message).values())


def unpack(payload: bytes, expected: Iterable[type[Message]]) -> Message | None:
    """None unless the payload has the kind and the length of an expected message.

    Any robot's status can be read as a plain `Status`.
    """
    if payload[0] == Hello.kind and len(payload) > 2 and payload[1] != VERSION:
        return Hello(payload[1], int(payload[2] == 1))
    for message in expected:
        extra = len(payload) - 1 - message.layout.size
        if payload[0] == message.kind and (extra >= 0 if message is Status else extra == 0):
            return message(*message.layout.unpack_from(payload, 1))
    return None
