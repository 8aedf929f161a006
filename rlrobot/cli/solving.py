"""Commands that plan on a known model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import rlrobot
from rlrobot.cli.options import Assignments, Force, Json, settings_from
from rlrobot.cli.terminal import report

commands = Typer()


@commands.command()
def solve(
    world: Annotated[str, Argument(help="grid4x4, grid4x3, cliff, gait, gym:ID or a world file.")],
    method: Annotated[
        str | None,
        Option(help="value-iteration (default), policy-iteration, evaluate, evaluate-iteratively."),
    ] = None,
    gamma: Annotated[float | None, Option(help="The discount. Default: the world's own.")] = None,
    horizon: Annotated[int | None, Option(help="The actions left. Default: no limit.")] = None,
    policy: Annotated[
        str | None, Option(metavar="random|FILE", help="Evaluate this policy.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(help="The error allowed in an iterated value. Default: 1e-9.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Draw a picture, or save a policy (.npz).")
    ] = None,
    assignments: Assignments = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find a world's exact values and best policy, from its model."""
    settings = settings_from(
        assignments, method=method, gamma=gamma, horizon=horizon, policy=policy, tolerance=tolerance
    )
    result = rlrobot.solve(world, out=out, force=force, **settings)
    if as_json:
        report(result, as_json)
        return
    count = result.iterations
    effort = f"{count:,} iteration{'s' * (count != 1)}"
    if result.horizon is not None:
        effort = f"horizon {result.horizon:,}"
    print(f"{result.name}, {result.method}, gamma {result.gamma:g}: {effort}.")
    print(f"\n{result.text()}")
    if out:
        print(f"\nWrote {out}.")
    if result.backup:
        print(f"The file that was there is kept as {result.backup}.")
