"""Commands that bring up a board and its cart."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import rlrobot
from rlrobot.cli.options import Force, Json, Port, RigName, Yes
from rlrobot.cli.terminal import Terminal, report

commands = Typer()


@commands.command()
def calibrate(
    port: Port,
    out: Annotated[Path, Option(metavar="RIG", help="The rig file to write.")],
    rig: RigName = None,
    travel_m: Annotated[
        float | None,
        Option(metavar="M", help="How far the cart goes from switch to switch, by a tape."),
    ] = None,
    yes: Yes = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure a cart's travel, dead band and delay. --rig gives its encoders' figures."""
    with Terminal() as terminal:
        result = rlrobot.calibrate(
            port, out=out, rig=rig, travel_m=travel_m, yes=yes, force=force, monitor=terminal
        )
    cart = result.rig.cart
    report(
        result,
        as_json,
        f"  travel: {cart.travel_m:.3f} m, at {cart.counts_per_m:,.0f} counts a metre",
        f"  dead band: {cart.dead_band:.3f}",
        f"  top speed: about {cart.speed_m_s(1.0):.2f} m/s",
        f"  delay: {result.rig.link.delay_s * 1000:.1f} ms",
        f"Wrote {result.path}. Next, `rlrobot record` and `rlrobot identify` refine it.",
    )
