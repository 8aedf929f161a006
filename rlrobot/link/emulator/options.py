"""The keys of an emu:// address."""

from typing import Any, Literal
from urllib.parse import unquote

from pydantic import Field, field_validator

from rlrobot.errors import BadInput
from rlrobot.settings import Settings


class Options(Settings):
    rig: str = "reference"
    seed: int = Field(default=0, ge=0)
    flip: frozenset[Literal["motor", "cart", "pole", "switches"]] = frozenset()
    bridge: Literal["pwm-dir", "two-pwm"] = "pwm-dir"
    corrupt: float = Field(default=0.0, ge=0, le=1)
    unplug_s: float | None = Field(default=None, ge=0)

    @field_validator("flip", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            return value.lower().replace(",", " ").split()
        return value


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
