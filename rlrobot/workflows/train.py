"""`train`: learn a policy on a simulator or the cart, judge it on fresh episodes, and save it."""

import threading
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.files.policies import (
    PolicyLike,
    check_policy_output,
    load_policy,
    replace_policy,
    save_policy,
)
from rlrobot.paths import PathLike
from rlrobot.policy import Policy
from rlrobot.rig import RigLike
from rlrobot.workflows.cart_session import CartSession, is_physical
from rlrobot.workflows.evaluate import Evaluation, evaluate
from rlrobot.training.experiment import Experiment, TaskLike
from rlrobot.monitor import Monitor, deferred_interrupt
from rlrobot.workflows.session import Session
from rlrobot.workflows.subtasks import with_subtasks_learned

MAX_ATTEMPTS = 4
SELECTION_SEED = 2**62  # Sets the episodes that pick among attempts apart from those reported.


@dataclass(frozen=True)
class TrainResult:
    policy: Policy
    path: Path | None
    steps: int  # Of this call; `policy.training.steps` counts resumed ones too.
    learn_seconds: float
    evaluation: Evaluation
    interrupted: bool
    backup: Path | None  # A copy of the file that was at `path`.

    @property
    def success_rate(self) -> float:
        return self.evaluation.success_rate

    def as_json(self) -> dict[str, Any]:
        return {
            "policy": self.path and str(self.path),
            "backup": self.backup and str(self.backup),
            "steps": self.steps,
            "total_steps": self.policy.training.steps,
            "learn_seconds": self.learn_seconds,
            "interrupted": self.interrupted,
            "fit_to_deploy": not self.evaluation.objections,
            **self.evaluation.as_json(),
            "settings": {**self.policy.training.settings, **self.policy.options},
        }


@dataclass(frozen=True)
class CartTrainResult(TrainResult):
    """Of this call. Only `evaluation` comes from a simulator."""

    driven_seconds: float  # Under the learner's control, the last balance included.
    falls: int
    solved: bool
    fault: str | None

    def as_json(self) -> dict[str, Any]:
        keys = ("driven_seconds", "falls", "solved", "fault")
        return super().as_json() | {key: getattr(self, key) for key in keys}


def train(
    task: TaskLike = "balance",
    *,
    algo: str | None = None,
    rig: RigLike | None = None,
    steps: int | None = None,
    seed: int | None = None,
    port: str | None = None,
    helper: PolicyLike | None = None,
    resume: PolicyLike | None = None,
    out: PathLike | None = None,
    yes: bool = False,
    force: bool = False,
    allow_unfit: bool = False,
    monitor: Monitor | None = None,
    **settings: Any,
) -> TrainResult:
    """Train on a task or an experiment file. Any setting is a keyword: `gamma=0.9, lambda_=0.7`.

    With a `port` it learns on that cart, and returns a `CartTrainResult`. A real cart first waits
    for Enter, unless `yes`. A swing-up policy as its `helper` lifts the pole between episodes.
    Ctrl-C ends training early; the policy is still judged and saved.
    """
    monitor = monitor or Monitor()
    options = {"algo": algo, "rig": rig, "steps": steps, "seed": seed, **settings}
    if port is None and helper is not None:
        raise BadInput("'helper' is a setting of learning on a robot. Give a --port.")
    resumed = None if resume is None else load_policy(resume)
    experiment = Experiment.of(task, options, resumed=resumed, on_device=port is not None)
    path = None if out is None else Path(out)
    if path and _is_file_of(helper, path):
        raise BadInput(f"{path} is the helper. Choose another --out.")
    if path:
        # More time on a robot adds to the file that it goes on from. A rehearsal would spoil it.
        goes_on = resumed and port and _is_file_of(resume, path)
        adds = goes_on and (is_physical(str(port)) or not (resumed and resumed.training.physical))
        check_policy_output(path, force or bool(adds))
    if port is not None:
        helper = None if helper is None else load_policy(helper)
        if helper and not allow_unfit:
            helper.check_fit_to_deploy()
        session = CartSession(experiment, resumed, helper, path, force, monitor)
        return _on_cart(session, port, yes)

    with nullcontext() if experiment.task.is_small else monitor.compiling():
        sessions = [Session(with_subtasks_learned(experiment, resumed, monitor), resumed)]
        sessions[0].compile()
    start = sessions[0].steps
    # A user who fixes the effort, or goes on with a table, gets just that.
    retries = experiment.task.retries and not resumed and "steps" not in experiment.given
    with deferred_interrupt() as interrupted:
        _learn(best := sessions[0], monitor, interrupted)
        merits = []
        while retries and not interrupted.is_set():
            task, seed = sessions[-1].task, experiment.settings.seed ^ SELECTION_SEED
            trial = evaluate(sessions[-1].best, seed=seed, task=task, monitor=monitor)
            merits.append((not trial.objections, task.rank(trial.summary)))
            best = sessions[merits.index(max(merits))]
            changes = task.retry_settings(trial.summary)
            if not changes or changes.keys() & experiment.given or len(sessions) == MAX_ATTEMPTS:
                break
            described = ", ".join(f"{key} {value}" for key, value in changes.items())
            monitor.note(f"That was not good enough. Training again with {described}.")
            sessions.append(Session(replace(experiment, task=task.changed(changes))))
            _learn(sessions[-1], monitor, interrupted)
        policy, evaluation = _judged(best.policy(), best, monitor)
        backup = path and replace_policy(policy, path, force)
    steps = sum(session.steps - start for session in sessions)
    seconds = sum(session.learn_seconds for session in sessions)
    return TrainResult(policy, path, steps, seconds, evaluation, interrupted.is_set(), backup)


def _learn(session: Session, monitor: Monitor, interrupted: threading.Event) -> None:
    start = session.steps

    def keep_going() -> bool:
        latest = f", success {session.curve[-1].success_rate:.0%}" if session.curve else ""
        monitor.progress(session.steps - start, session.effort.steps, f"learning{latest}")
        return not interrupted.is_set()

    session.learn(session.effort.steps, keep_going)


def _on_cart(session: CartSession, port: str, yes: bool) -> CartTrainResult:
    session.learn(port, yes)
    policy, evaluation = _judged(session.policy(), session, session.monitor)
    path = session.path if session.steps else None
    if path:
        save_policy(policy, path)
    return CartTrainResult(
        policy=policy,
        path=path,
        steps=session.steps,
        learn_seconds=session.learn_seconds,
        evaluation=evaluation,
        interrupted=session.interrupted,
        backup=session.backup,
        driven_seconds=session.driven_seconds,
        falls=session.falls,
        solved=session.solved,
        fault=session.fault,
    )


def _judged(
    policy: Policy, session: Session | CartSession, monitor: Monitor
) -> tuple[Policy, Evaluation]:
    evaluation = evaluate(policy, seed=session.settings.seed, task=session.task, monitor=monitor)
    training = replace(policy.training, summary=evaluation.summary)
    return replace(policy, training=training), evaluation


def _is_file_of(policy: PolicyLike | None, path: Path) -> bool:
    return not isinstance(policy, Policy | None) and path.exists() and path.samefile(policy)
