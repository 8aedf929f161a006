"""Commands that learn and judge policies."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import rlrobot
from rlrobot.cli.options import (
    AllowUnfit,
    Assignments,
    Force,
    Json,
    Live,
    OwnTask,
    PolicyFile,
    Push,
    RigName,
    Rough,
    Slope,
    Tilt,
    Yes,
    settings_from,
    step_count,
)
from rlrobot.cli.terminal import Terminal, report, result_lines
from rlrobot.errors import BadInput

if TYPE_CHECKING:
    from rlrobot.control.evaluation import Evaluation
    from rlrobot.workflows.train import DeviceTrainResult, TrainResult

INTERRUPTED = 130

commands = Typer()


@commands.command()
def train(
    task: Annotated[
        str,
        Argument(help="balance, swing-up, classic, walk, gait, a world, a .toml, or FILE.py:NAME."),
    ],
    algo: Annotated[
        str | None,
        Option(help="td-lambda (default), sarsa, others in docs/methods.md, or FILE.py:NAME."),
    ] = None,
    rig: RigName = None,
    steps: Annotated[
        int | None, Option(parser=step_count, metavar="N", help="Steps to learn for.")
    ] = None,
    seed: Annotated[int | None, Option(help="Equal seeds give equal policies.")] = None,
    port: Annotated[
        str | None,
        Option(
            "--port",
            metavar="PORT",
            help="Learn on this cart: /dev/ttyACM0, COM3, auto, sim or emu://?rig=RIG.",
        ),
    ] = None,
    helper: Annotated[
        Path | None, Option(metavar="POLICY", help="A swing-up policy that lifts the pole for you.")
    ] = None,
    resume: Annotated[Path | None, Option(metavar="POLICY", help="Go on from this.")] = None,
    out: Annotated[
        Path | None, Option(metavar="POLICY", help="Default: policy.npz, or the resumed file.")
    ] = None,
    record: Annotated[
        Path | None, Option(metavar="CSV", help="With --port, log every episode here.")
    ] = None,
    gamma: Annotated[float | None, Option(help="The discount.")] = None,
    lambda_: Annotated[float | None, Option("--lambda", help="The traces' decay.")] = None,
    traces: Annotated[str | None, Option(help="replacing or accumulating.")] = None,
    alpha: Annotated[
        str | None, Option(metavar="SCHEDULE", help="Step size: 0.1, decay:0.1:0.002, 1/t:0.5:30.")
    ] = None,
    exploration: Annotated[
        str | None, Option(help="epsilon-greedy, greedy, 1/t, softmax or optimistic.")
    ] = None,
    epsilon: Annotated[str | None, Option(metavar="SCHEDULE", help="How often to explore.")] = None,
    duty: Annotated[float | None, Option(help="Of a cart's pushes, 0 to 1.")] = None,
    policy: Annotated[
        str | None, Option(metavar="random|FILE", help="In a world: estimate this policy's values.")
    ] = None,
    episodes: Annotated[int | None, Option(help="Episodes to learn for, at most.")] = None,
    assignments: Assignments = None,
    yes: Yes = False,
    force: Force = False,
    allow_unfit: AllowUnfit = False,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Learn a policy, judge it on fresh episodes, and save it. Ctrl-C saves too."""
    from rlrobot.workflows.train import DeviceTrainResult

    settings = settings_from(
        assignments,
        algo=algo,
        rig=rig,
        steps=steps,
        seed=seed,
        gamma=gamma,
        lambda_=lambda_,
        traces=traces,
        alpha=alpha,
        exploration=exploration,
        epsilon=epsilon,
        duty=duty,
        policy=policy,
        episodes=episodes,
    )
    out = out or resume or Path("policy.npz")
    with Terminal() as terminal:
        result = rlrobot.train(
            task,
            port=port,
            helper=helper,
            resume=resume,
            out=out,
            yes=yes,
            force=force,
            allow_unfit=allow_unfit,
            record=record,
            live=live,
            monitor=terminal,
            **settings,
        )
    if isinstance(result, DeviceTrainResult):
        _report_device(result, str(port), as_json)
        return
    learned = result.policy
    duty = learned.options.get("duty")
    lines = [
        f"Learned {learned.task_name} with {learned.training.settings['algo']}"
        + (f" at duty {duty}" if duty else "")
        + f": {result.steps:,} steps in {result.learn_seconds:.1f} s.",
        *describe(result.evaluation),
        _saved(result),
    ]
    if result.interrupted:
        lines.append(f"Interrupted. {_to_go_on(task, '--resume', str(out))}")
    report(result, as_json, *lines)
    if result.interrupted:
        raise Exit(INTERRUPTED)


def _to_go_on(*words: str) -> str:
    from rlrobot.shell import command_line

    return f"Go on with: {command_line(['rlrobot', 'train', *words])}"


def _saved(result: "TrainResult") -> str:
    return f"Saved {result.path}.{kept_as(result.backup)}"


def kept_as(backup: Path | None) -> str:
    return f" The file that was there is kept as {backup}." if backup else ""


def _report_device(result: "DeviceTrainResult", port: str, as_json: bool) -> None:
    lines = ["Nothing was learned, and no file was written."]
    if result.path:
        effort = f"{result.driven_seconds:.1f} s driven in all, falls: {result.falls}."
        lines = [
            f"{'Solved' if result.solved else 'Not solved yet'}. {effort}",
            "In the simulator of its rig, with learning off:",
            *describe(result.evaluation),
            _saved(result),
        ]
        if result.recording:
            lines.append(f"Recorded {result.recording}.")
        if not result.solved:
            task = result.policy.task_name
            lines.append(_to_go_on(task, "--port", port, "--resume", str(result.path)))
    report(result, as_json, *lines)
    if result.fault:
        print(f"Error: {result.fault}", file=sys.stderr)
        raise Exit(1)
    if result.interrupted:
        raise Exit(INTERRUPTED)


@commands.command("eval")
def evaluate(
    policy: PolicyFile,
    task: OwnTask = None,
    rig: RigName = None,
    episodes: Annotated[int | None, Option(help="How many episodes to run.")] = None,
    seconds: Annotated[float | None, Option(help="How long each may last.")] = None,
    seed: Annotated[int | None, Option(help="Picks the episodes.")] = None,
    margins: Annotated[
        Path | None,
        Option(
            metavar="PICTURE",
            help="Plot success against delay, motor gain, friction and pole frequency.",
        ),
    ] = None,
    push: Push = None,
    tilt: Tilt = None,
    slope: Slope = None,
    rough: Rough = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Judge a policy in the simulator, on its own rig or another."""
    settings = settings_from(
        assignments,
        rig=rig,
        episodes=episodes,
        seconds=seconds,
        seed=seed,
        push=push,
        tilt_deg=tilt,
        slope_deg=slope,
        roughness_m=rough,
    )
    if "policy" in settings:
        raise BadInput("eval judges the policy that is named first. Leave out --set policy.")
    if margins is None:
        with Terminal() as terminal:
            result = rlrobot.evaluate(policy, task=task, monitor=terminal, **settings)
        report(result, as_json, *describe(result))
        return
    with Terminal() as terminal:
        swept = rlrobot.margins(policy, task=task, out=margins, monitor=terminal, **settings)
    lines = [
        *describe(swept.evaluation),
        "Ranges with 95% success or more:",
        *(f"  {margin}" for margin in swept.margins.values()),
        *(["Recovers 9 times in 10 from:"] if swept.limits else []),
        *(f"  {key}: {limit}" for key, limit in swept.limits.items()),
        f"Drew {margins}.{kept_as(swept.backup)}",
    ]
    report(swept, as_json, *lines)


def describe(evaluation: "Evaluation") -> list[str]:
    results = {key: value for key, value in evaluation.summary.items() if key != "success_rate"}
    episodes = f"{evaluation.episodes:,} fresh episode{'s' * (evaluation.episodes != 1)}"
    if evaluation.episodes > 1:
        episodes += " (95% interval: {:.1%} to {:.1%})".format(*evaluation.success_interval)
    return [
        f"Success: {evaluation.success_rate:.1%} of {episodes}.",
        *result_lines(results),
        *(f"UNFIT TO DEPLOY. {objection}" for objection in evaluation.objections),
    ]
