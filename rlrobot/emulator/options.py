"""The keys of an emu:// address that suit any robot. docs/emulator.md explains each."""

from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, field_validator

from rlrobot.settings import Settings

INJECTED = "The key FAULT_s gives the time at which the emulated rig injects FAULT."
When: TypeAlias = Annotated[float | None, Field(ge=0)]  # seconds after the fault clock starts
Injection: TypeAlias = Annotated[When, INJECTED]
Chance: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class BoardOptions(Settings):
    """A robot's emulated rig adds its own keys in a subclass."""

    seed: int = Field(default=0, ge=0)

    # The board
    firmware: Path | None = None
    blank: bool = False
    bootloader: Literal["optiboot", "old", "mega"] | None = None
    hang_s: Injection = None
    reboot_s: Injection = None

    # The cable and the host
    usb: Literal["uno", "ftdi"] = "uno"
    latency_s: float = Field(default=0.016, ge=0.001, le=0.255)  # of the FTDI bridge's timer
    corrupt: Chance = 0.0
    split: Chance = 0.0
    boot_s: float = Field(default=0.0, ge=0, le=60)
    delay_s: float | None = Field(default=None, ge=0, le=0.5)
    jitter_s: float = Field(default=0.0, ge=0, le=0.1)
    stall: Chance = 0.0
    stall_s: float = Field(default=0.06, ge=0, le=10)
    unplug_s: When = None
    freeze_s: When = None

    @field_validator("firmware")
    @classmethod
    def _is_a_file(cls, path: Path) -> Path:
        if path.suffix.lower() != ".hex" or not path.is_file():
            raise ValueError("should be a .hex file that exists")
        return path.resolve()

    def injections(self) -> dict[str, float]:
        """The time of each fault that is asked for."""
        return {
            key.removesuffix("_s"): seconds
            for key, seconds in self
            if seconds is not None and INJECTED in type(self).model_fields[key].metadata
        }
