"""The keys of an emu:// address. docs/emulator.md explains each."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias
from urllib.parse import unquote

from pydantic import Field, field_validator

from rlrobot.errors import BadInput
from rlrobot.settings import Settings

Contact: TypeAlias = Literal["stop", "switch-a", "switch-b"]
When: TypeAlias = Annotated[float | None, Field(ge=0)]  # seconds after `clock` starts
Chance: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class Options(Settings):
    rig: str = "reference"
    seed: int = Field(default=0, ge=0)

    # The board and its wiring
    firmware: Path | None = None
    blank: bool = False
    bootloader: Literal["optiboot", "old"] | None = None
    bridge: Literal["pwm-dir", "two-pwm"] = "pwm-dir"
    coasts: bool = False
    flip: frozenset[Literal["motor", "cart", "pole", "switches"]] = frozenset()
    dead: frozenset[Literal["motor", "cart", "pole", Contact]] = frozenset()
    cut: frozenset[Contact] = frozenset()
    glitches_per_s: float = Field(default=0.0, ge=0, le=100)

    # The mechanism and the hand
    backlash_m: float = Field(default=0.0, ge=0, le=0.01)
    belt_hz: float | None = Field(default=None, ge=5, le=100)
    pivot_deg: float = Field(default=0.0, ge=0, le=90)
    rub_m_s2: float = Field(default=0.0, ge=0, le=1000)
    pole_deg: float = Field(default=0.0, ge=-180, le=180)
    zero_deg: float = Field(default=0.0, ge=-2, le=2)
    late_s: float = Field(default=0.0, ge=0, le=10)
    start_s: float | None = Field(default=None, ge=0)  # after power-up
    cart_drift_m_s: float = Field(default=0.0, ge=-0.1, le=0.1)
    pole_drift_deg_s: float = Field(default=0.0, ge=-10, le=10)

    # The line and the host
    usb: Literal["uno", "ftdi"] = "uno"
    latency_s: float = Field(default=0.016, ge=0.001, le=0.255)  # of the FTDI bridge's timer
    corrupt: Chance = 0.0
    split: Chance = 0.0
    boot_s: float = Field(default=0.0, ge=0, le=60)
    delay_s: float | None = Field(default=None, ge=0, le=0.5)
    jitter_s: float = Field(default=0.0, ge=0, le=0.1)
    stall: Chance = 0.0
    stall_s: float = Field(default=0.06, ge=0, le=10)

    # What happens once
    clock: Literal["takeover", "homing"] = "takeover"
    unplug_s: When = None
    freeze_s: When = None
    stop_s: When = None
    switch_s: When = None
    hang_s: When = None
    reboot_s: When = None
    one_way_s: When = None
    jam_s: When = None
    cart_loose_s: When = None
    pole_loose_s: When = None
    cart_jump_s: When = None
    pole_jump_s: When = None
    knock_s: When = None

    @field_validator("flip", "dead", "cut", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            return value.lower().replace(",", " ").split()
        return value

    @field_validator("bootloader", "bridge", "clock", "usb", mode="before")
    @classmethod
    def _in_any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("firmware")
    @classmethod
    def _is_a_file(cls, path: Path) -> Path:
        if path.suffix.lower() != ".hex" or not path.is_file():
            raise ValueError("should be a .hex file that exists")
        return path.resolve()


def parse_address(address: str) -> Options:
    base, _, query = address.partition("?")
    if base.lower() not in ("emu://", "emu:///"):
        raise BadInput(
            f"'{address}' is no emulator address. Write emu:// or emu://?key=value&key=value."
        )
    values: dict[str, str] = {}
    for pair in filter(None, query.split("&")):
        typed, _, value = pair.partition("=")
        key = typed.strip().lower()
        if key in values:
            raise BadInput(f"'{address}' gives '{key}' twice. Remove one.")
        values[key] = unquote(value).strip()
    return Options.checked(values, f"the port '{address}'")
