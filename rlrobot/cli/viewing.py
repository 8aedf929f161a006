"""Commands that draw."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import rlrobot
from rlrobot.cli.columns import Angle, Input, Position, Time
from rlrobot.cli.options import Json
from rlrobot.cli.terminal import report

commands = Typer()


@commands.command()
def show(
    source: Annotated[Path, Argument(metavar="POLICY_OR_CSV", help="A policy or a log.")],
    out: Annotated[Path | None, Option(metavar="PNG_OR_GIF", help="Where to draw it.")] = None,
    start_s: Annotated[float, Option(help="Draw from this far into the run.")] = 0.0,
    seconds: Annotated[float | None, Option(help="How much to draw. A GIF: 10 s.")] = None,
    time: Time = None,
    position: Position = None,
    angle: Angle = None,
    input: Input = None,
    as_json: Json = False,
) -> None:
    """Draw a policy, a recording or another log."""
    result = rlrobot.show(
        source,
        out=out,
        start_s=start_s,
        seconds=seconds,
        time=time,
        position=position,
        angle=angle,
        input=input,
    )
    kept = f"The file that was there is kept as {result.backup}." if result.backup else None
    report(result, as_json, *filter(None, [result.text, f"Wrote {result.path}.", kept]))
