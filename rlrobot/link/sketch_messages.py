"""The messages of a user's own sketch, which describes its channels. firmware/sketch is its side.

After a change, run `python firmware/generate.py`.
"""

from enum import IntEnum
from typing import Annotated

from rlrobot.link import messages as core
from rlrobot.link.messages import F32, U8, U16, Message

Readings = Annotated[bytes, "32s"]  # a float for each sensor
Duties = Annotated[bytes, "8s"]  # Each command, in 16 bits. Its larger limit is the full duty.
Name = Annotated[bytes, "32s"]

Fault = IntEnum("Fault", "NONE SILENCE TRIPPED NOT_A_NUMBER TIMER_TAKEN", start=0)


class Constant(IntEnum):
    MAX_SENSORS = 8
    MAX_COMMANDS = 4
    DESCRIBE = 128  # The action that asks for the first channel. The others' follow.
    BRIDGE = 255  # Marks its `Hello`, whose `build` has its period and its numbers of channels.


class Status(core.Status):
    duties: Duties
    readings: Readings


class Drive(Message, kind=core.Drive.kind):
    sequence: U16
    duty: Duties


class ChannelInfo(Message, kind=3):
    """Sensors are numbered first, and then commands."""

    index: U8
    low: F32
    high: F32
    name: Name
