"""Commands that learn and judge policies."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import rlrobot
from rlrobot.cli.options import Assignments, Force, Json, PolicyFile, RigName, settings_from
from rlrobot.cli.terminal import Terminal, figure_lines, report

if TYPE_CHECKING:
    from rlrobot.workflows.evaluate import Evaluation

INTERRUPTED = 130


def train(
    task: Annotated[str, Argument(help="balance, classic, or an experiment file.")],
    algo: Annotated[str | None, Option(help="td-lambda (default), q-learning or sarsa.")] = None,
    rig: RigName = None,
    steps: Annotated[int | None, Option(help="Steps to learn for.")] = None,
    seed: Annotated[int | None, Option(help="Equal seeds give equal policies.")] = None,
    resume: Annotated[Path | None, Option(metavar="POLICY", help="Go on from this.")] = None,
    out: Annotated[
        Path | None, Option(metavar="POLICY", help="Default: policy.npz, or the resumed file.")
    ] = None,
    gamma: Annotated[float | None, Option(help="The discount.")] = None,
    lambda_: Annotated[float | None, Option("--lambda", help="The traces' decay.")] = None,
    traces: Annotated[str | None, Option(help="replacing or accumulating.")] = None,
    alpha: Annotated[
        str | None, Option(metavar="SCHEDULE", help="Step size: 0.1, decay:0.1:0.002, 1/t:0.5:30.")
    ] = None,
    exploration: Annotated[
        str | None, Option(help="epsilon-greedy, softmax or optimistic.")
    ] = None,
    epsilon: Annotated[str | None, Option(metavar="SCHEDULE", help="How often to explore.")] = None,
    duty: Annotated[float | None, Option(help="Of a cart's pushes, 0 to 1.")] = None,
    assignments: Assignments = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Learn a policy, judge it on fresh episodes, and save it. Ctrl-C saves too."""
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
    )
    out = out or resume or Path("policy.npz")
    with Terminal() as terminal:
        result = rlrobot.train(
            task, resume=resume, out=out, force=force, monitor=terminal, **settings
        )
    policy = result.policy
    duty = policy.options.get("duty")
    lines = [
        f"Learned {policy.task_name} with {policy.training.settings['algo']}"
        + (f" at duty {duty}" if duty else "")
        + f": {result.steps:,} steps in {result.learn_seconds:.1f} s.",
        *describe(result.evaluation),
        f"Saved {out}.",
    ]
    if result.interrupted:
        command = shlex.join(["rlrobot", "train", task, "--resume", str(out)])
        lines.append(f"Interrupted. Go on with: {command}")
    report(result, as_json, *lines)
    if result.interrupted:
        raise Exit(INTERRUPTED)


def evaluate(
    policy: PolicyFile,
    rig: RigName = None,
    episodes: Annotated[int | None, Option(help="How many episodes to run.")] = None,
    seconds: Annotated[float | None, Option(help="How long each may last.")] = None,
    seed: Annotated[int | None, Option(help="Picks the episodes.")] = None,
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Judge a policy on fresh simulated episodes, on its own rig or another."""
    settings = settings_from(assignments, rig=rig, episodes=episodes, seconds=seconds, seed=seed)
    with Terminal() as terminal:
        result = rlrobot.evaluate(policy, monitor=terminal, **settings)
    report(result, as_json, *describe(result))


def describe(evaluation: "Evaluation") -> list[str]:
    figures = {key: value for key, value in evaluation.summary.items() if key != "success_rate"}
    return [
        f"Success: {evaluation.success_rate:.1%} of {evaluation.episodes:,} fresh episodes.",
        *figure_lines(figures),
        *(f"UNFIT TO DEPLOY. {objection}" for objection in evaluation.objections),
    ]
