"""Arguments and options that several commands take."""

import tomllib
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Any, TypeAlias

from typer import Argument, BadParameter, Option

from rlrobot.errors import BadInput

PolicyFile: TypeAlias = Annotated[
    str,
    Argument(metavar="POLICY", help="A policy file (.npz), lqr, or a controller's FILE.py:NAME."),
]
OwnTask: TypeAlias = Annotated[
    str | None,
    Option("--task", metavar="TASK", help="Your own task's FILE.py:NAME, or a controller's task."),
]
Port: TypeAlias = Annotated[
    str,
    Option("--port", metavar="PORT", help="/dev/ttyACM0, COM3, auto, sim or emu://?rig=RIG."),
]
RigName: TypeAlias = Annotated[
    str | None, Option("--rig", metavar="RIG", help="A bundled rig's name, or a rig file.")
]
Assignments: TypeAlias = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any setting of an experiment file. Repeatable."),
]
Push: TypeAlias = Annotated[
    float | None,
    Option(
        metavar="SIZE",
        help="Poke a pole by this, in rad/s; or shove a walker by up to this, in N s.",
    ),
]
Tilt: TypeAlias = Annotated[
    float | None, Option(metavar="DEGREES", help="Let a pole go this far from upright.")
]
Slope: TypeAlias = Annotated[
    float | None, Option(metavar="DEGREES", help="Tilt a walker's ground; downhill is positive.")
]
Rough: TypeAlias = Annotated[
    float | None,
    Option(metavar="METRES", help="Put each of a walker's footfalls this much higher or lower."),
]
Yes: TypeAlias = Annotated[bool, Option("--yes", "-y", help="Move without waiting for Enter.")]
Force: TypeAlias = Annotated[bool, Option("--force", help="Replace a file that is protected.")]
AllowUnfit: TypeAlias = Annotated[
    bool, Option("--allow-unfit", help="Run a policy that train called unfit to deploy.")
]
Live: TypeAlias = Annotated[bool, Option("--live", help="Watch it on a page in the browser.")]
Json: TypeAlias = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]

# Keywords of the workflows themselves, which are no settings.
_RESERVED = {
    *("task", "world", "out", "force", "monitor", "live", "record"),
    *("resume", "helper", "port", "yes", "jobs", "cluster", "allow_unfit"),
}


def step_count(text: str) -> int:
    """A whole number, also as 1e6 or 1_000_000."""
    with suppress(ValueError):
        if (number := float(text)).is_integer():
            return int(number)
    raise BadParameter(f"it takes a whole number, like 500000 or 5e5, not {text}")


def settings_from(assignments: Iterable[str] | None, **options: Any) -> dict[str, Any]:
    """`--set` values, read as TOML or else as text, with the options that were given over them."""
    settings = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        key = key.lower().replace("-", "_")
        if not equals or key in _RESERVED:
            raise BadInput(f"--set takes a setting and its value, like gamma=0.9, not {assignment}")
        try:
            settings[key] = tomllib.loads(f"value = {text}")["value"]
        except (tomllib.TOMLDecodeError, RecursionError):
            settings[key] = text
    return settings | {key: value for key, value in options.items() if value is not None}
