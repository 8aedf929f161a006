"""Commands that record a cart and fit a rig to it."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import rlrobot
from rlrobot.cli.columns import Angle, Input, Position, Time
from rlrobot.cli.options import Force, Json, Port, RigName, Yes
from rlrobot.cli.terminal import Terminal, report

if TYPE_CHECKING:
    from rlrobot.workflows.identify import Identification

commands = Typer()


@commands.command()
def record(
    port: Port,
    out: Annotated[Path, Option(metavar="CSV", help="Where the recording goes.")],
    rig: RigName = None,
    seconds: Annotated[float, Option(help="How long to record; inf: until Ctrl-C.")] = 8.0,
    motor_off: Annotated[
        bool, Option("--motor-off", help="Log the sensors alone. Nothing moves.")
    ] = False,
    duty: Annotated[float, Option(help="The most duty to use.")] = 0.6,
    swing_deg: Annotated[float, Option(help="The widest swing of the pole.")] = 35.0,
    yes: Yes = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Log how a cart answers a test signal, for `identify`."""
    with Terminal() as terminal:
        run = rlrobot.record(
            port,
            out=out,
            rig=rig,
            seconds=seconds,
            motor_off=motor_off,
            duty=duty,
            swing_deg=swing_deg,
            yes=yes,
            force=force,
            monitor=terminal,
        )
    recorded = (
        f"Recorded {run.seconds:.1f} s to {run.path}. The cart went up to {run.farthest_m:.3f} m "
        f"and the pole {math.degrees(run.widest_swing_rad):.0f} degrees from rest.\n"
        f"  missed ticks: {run.missed_ticks}\n  bad frames: {run.bad_frames}"
    )
    report(run, as_json, recorded if run.path else "Nothing was recorded.")
    if run.fault:
        print(f"Error: {run.fault}", file=sys.stderr)
        raise Exit(1)
    if run.interrupted and math.isfinite(seconds):
        raise Exit(130)


@commands.command()
def identify(
    logs: Annotated[list[Path], Argument(metavar="CSV...", help="Logs of one rig.")],
    rig: Annotated[
        str | None,
        Option("--rig", metavar="RIG", help="Gives what no log can. Default: as recorded."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="RIG", help="The rig file. Default: identified.toml.")
    ] = None,
    time: Time = None,
    position: Position = None,
    angle: Angle = None,
    input: Input = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a rig to recordings, or to other people's logs."""
    from rlrobot.workflows.identify import unused_rig_file

    with Terminal() as terminal:
        result = rlrobot.identify(
            logs,
            rig=rig,
            out=out or unused_rig_file(),
            time=time,
            position=position,
            angle=angle,
            input=input,
            force=force,
            monitor=terminal,
        )
    written = " and ".join(str(path) for path in (result.path, result.picture) if path)
    report(result, as_json, *_describe(result), f"Wrote {written}.")
    for note in result.notes:
        print(note, file=sys.stderr)


def _describe(result: "Identification") -> list[str]:
    lines = ["Fitted, with the uncertainty that holds the truth 9 times in 10:"]
    for name, (value, spread) in result.estimates.items():
        lines.append(f"  {name:<16}{value:>10.7g} +- {spread:g}")
    if "gain_m_s2" in result.estimates:
        cart = result.rig.cart
        lines.append(
            f"The motor's time constant is {1000 / cart.drag_per_s:.0f} ms, "
            f"and its top speed {cart.speed_m_s(1.0):.2f} m/s."
        )
    errors = []
    if result.holdout_rms_position_m is not None:
        errors.append(f"{1000 * result.holdout_rms_position_m:.2f} mm")
    if result.holdout_rms_angle_rad is not None:
        errors.append(f"{math.degrees(result.holdout_rms_angle_rad):.2f} degrees")
    if errors:
        lines.append(f"It predicts 1.5 s of unseen motion to {' and '.join(errors)} (RMS).")
    return lines


@commands.command()
def export(
    log: Annotated[Path, Argument(metavar="CSV", help="A recording, or another log.")],
    out: Annotated[Path | None, Option(metavar="MCAP", help="Default: beside the log.")] = None,
    time: Time = None,
    position: Position = None,
    angle: Angle = None,
    input: Input = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a log as MCAP, for Foxglove."""
    result = rlrobot.export(
        log, out=out, time=time, position=position, angle=angle, input=input, force=force
    )
    report(result, as_json, f"Wrote {result.messages:,} messages to {result.path}.")
