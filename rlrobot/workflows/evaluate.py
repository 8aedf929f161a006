"""`eval`: judge a policy, or any controller, on fresh simulated episodes."""

from contextlib import nullcontext
from typing import Any, cast

from rlrobot.control.evaluation import Evaluation, evaluation_of
from rlrobot.control.pairing import ControllerLike, Pairing, TaskGiven
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.monitor import Monitor
from rlrobot.policy import USUAL_EPISODE_STEPS
from rlrobot.settings import ParametersLike
from rlrobot.worlds.objects import is_environment, moved_to, named


def evaluate(
    policy: ControllerLike,
    *,
    rig: ParametersLike | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    task: TaskGiven = None,
    monitor: Monitor | None = None,
    **conditions: Any,
) -> Evaluation:
    """Run `policy` on its own robot or on `rig`, under its task's settings or other `conditions`.

    `task` is needed only for a task or an environment of your own, which a policy file cannot name.
    """
    monitor = monitor or Monitor()
    if is_environment(task):
        policy, task = moved_to(load_policy(cast(PolicyLike, policy)), named(task)), None
    pairing = Pairing.of(policy, task, {"rig": rig, **conditions})
    compiled = pairing.task.is_worth_compiling(USUAL_EPISODE_STEPS * (episodes or 0))
    trial: dict[str, Any] = {"episodes": episodes, "seconds": seconds, "seed": seed}
    with monitor.compiling() if compiled else nullcontext():
        return evaluation_of(pairing, compiled=compiled, monitor=monitor, **trial)
