"""Commands that draw."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import rlrobot
from rlrobot.cli.columns import Angle, Input, Period, Position, Time
from rlrobot.cli.options import (
    Assignments,
    Json,
    Live,
    OwnTask,
    Push,
    RigName,
    Rough,
    Slope,
    settings_from,
)
from rlrobot.cli.terminal import report
from rlrobot.errors import BadInput

commands = Typer()


@commands.command()
def show(
    sources: Annotated[
        list[str],
        Argument(metavar="POLICY_OR_CSV...", help="A policy, a controller, or logs to overlay."),
    ],
    against: Annotated[
        str | None, Option(metavar="RIG", help="Draw the log beside this rig's prediction.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="PNG_OR_GIF", help="Where to draw it.")] = None,
    start_s: Annotated[float, Option(help="Draw from this far into the run.")] = 0.0,
    seconds: Annotated[float | None, Option(help="How much to draw. A GIF: 10 s.")] = None,
    task: OwnTask = None,
    time: Time = None,
    position: Position = None,
    angle: Angle = None,
    input: Input = None,
    period: Period = None,
    rig: RigName = None,
    push: Push = None,
    slope: Slope = None,
    rough: Rough = None,
    assignments: Assignments = None,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Draw a policy, a recording or another log."""
    from rlrobot.workflows.show import beside

    conditions = settings_from(assignments, rig=rig, push=push, slope_deg=slope, roughness_m=rough)
    if own := conditions.keys() & {
        "source",
        "start_s",
        "seconds",
        "time",
        "position",
        "angle",
        "input",
        "period",
        "against",
    }:
        raise BadInput(f"--set takes a setting of the policy's task, unlike {', '.join(own)}.")
    ending = "-against" if against else "-overlay" * (len(sources) > 1)
    result = rlrobot.show(
        *sources,
        against=against,
        task=task,
        out=out or (None if live else beside(sources[0], ending)),
        start_s=start_s,
        seconds=seconds,
        time=time,
        position=position,
        angle=angle,
        input=input,
        period=period,
        live=live,
        **conditions,
    )
    kept = f"The file that was there is kept as {result.backup}." if result.backup else None
    wrote = f"Wrote {result.path}." if result.path else None
    report(result, as_json, *filter(None, [result.text, wrote, kept]))
