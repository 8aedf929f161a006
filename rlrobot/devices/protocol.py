"""What every robot offers, whether it is simulated or at the end of a wire."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from keyword import iskeyword
from typing import NamedTuple, Self

from rlrobot.errors import BadInput, DeviceFault

ROUNDING_SHARE = 0.01  # of a command's range


class Channel(NamedTuple):
    """A sensor or a command. The name ends in its unit, and heads its column in a recording."""

    name: str
    unit: str
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class DeviceSpec:
    robot: str
    sensors: tuple[Channel, ...]
    commands: tuple[Channel, ...]
    period_s: float

    def __post_init__(self) -> None:
        for side in ("sensors", "commands"):
            channels = tuple(getattr(self, side))
            if not channels or not all(isinstance(each, Channel) for each in channels):
                raise BadInput(f"The {self.robot}'s {side} must be a list of one Channel or more.")
            object.__setattr__(self, side, channels)
        taken = {"time_s"}
        for name, _, low, high in self.sensors + self.commands:
            if name in taken or iskeyword(name) or not re.fullmatch(r"[^\W\d_]\w*", name):
                raise BadInput(
                    f"A channel cannot be named {name!r}. Give each a name of its own, in "
                    "letters, digits and underscores, such as height_m."
                )
            if not low <= high:
                raise BadInput(f"The limits of {name} must be low, then high, not {low}, {high}.")
            taken.add(name)
        if not 0 < self.period_s < math.inf:
            raise BadInput(f"The {self.robot}'s period_s must be above 0, not {self.period_s}.")

    def limited(self, command: Sequence[float]) -> tuple[float, ...]:
        """The command, held within its channels' limits."""
        if len(command) != len(self.commands) or not all(map(math.isfinite, command)):
            names = ", ".join(channel.name for channel in self.commands)
            raise BadInput(f"The {self.robot} takes a finite number for ({names}), not {command}.")
        return tuple(
            min(max(float(value), channel.low), channel.high)
            for value, channel in zip(command, self.commands, strict=True)
        )

    def sensed(self, values: Sequence[float]) -> tuple[float, ...]:
        """`values`, once they are known to be a number for each sensor."""
        with suppress(TypeError, ValueError):
            sensors = tuple(map(float, values))
            if len(sensors) == len(self.sensors) and all(map(math.isfinite, sensors)):
                return sensors
        names = ", ".join(channel.name for channel in self.sensors)
        raise DeviceFault(
            f"The {self.robot} must read a finite number for each of ({names}), not {values}."
        )

    def agree(self, asked: Sequence[float], applied: Sequence[float]) -> bool:
        """Whether `applied` is the command that was asked for, give or take a driver's steps."""
        for one, other, channel in zip(self.limited(asked), applied, self.commands, strict=True):
            span = channel.high - channel.low
            if abs(one - other) > ROUNDING_SHARE * (span if span < math.inf else max(abs(one), 1)):
                return False
        return True

    def ticks_between(self, earlier: "Reading", later: "Reading") -> int:
        """The periods from one reading to another: more than 1 when a tick was missed."""
        return round((later.time_s - earlier.time_s) / self.period_s)


class Reading(NamedTuple):
    """The device's own time, its sensors then, and the command really applied just before."""

    time_s: float
    sensors: tuple[float, ...]
    applied: tuple[float, ...]


class Device(ABC):
    """A robot. `reset` and `step` raise `DeviceFault` when it cannot go on."""

    spec: DeviceSpec
    is_physical = True  # It could hurt someone, so motion is announced and confirmed first.
    starts_by_hand = False  # A person sets up each episode, and so may spoil its start.
    is_seeded = False  # It repeats itself after `reset` with the same seed.

    @abstractmethod
    def reset(self, seed: int | None = None) -> Reading:
        """Bring the robot to the start of an episode."""

    @abstractmethod
    def step(self, command: Sequence[float]) -> Reading:
        """Apply `command` for one period."""

    @abstractmethod
    def stop(self) -> None:
        """Turn the motors off. It never raises, and may be called at any time."""

    def announce_restart(self, message: str) -> None:
        """Before a `reset` that nobody has asked for: rest a hot motor, then warn whoever is near.

        It raises any fault that has come up since the last episode.
        """
        return

    def was_obeyed(self) -> bool | None:
        """Whether the motors did as told in the last step. With None, `applied` is the judge."""
        return None

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        """What the motors got for each command that the step to `reading` has accounted for.

        Commands are accounted for once each and in order, but over a slow link some steps later.
        """
        return [reading.applied]

    def status(self) -> str:
        """A few words on its health, for a line of progress."""
        return ""

    def diagnostics(self) -> dict[str, float]:
        """Measures of its health so far, such as `bad_frames`. It may be called after `close`."""
        return {}

    def close(self) -> None:
        """Stop, and let go of the hardware. It may be called twice."""
        self.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
