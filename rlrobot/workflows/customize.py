"""`customize`: a robot's task with a reward or features of one's own."""

from collections.abc import Callable, Mapping, Sequence
from keyword import iskeyword
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.registry import task_class
from rlrobot.settings import given_settings
from rlrobot.tasks.customized import Changes, customized
from rlrobot.tasks.task import RobotTask


def customize(
    task: str,
    *,
    reward: Callable[..., float] | None = None,
    features: Mapping[str, Callable[[Any], float]] | None = None,
    edges: Mapping[str, Sequence[float] | Floats] | None = None,
    **settings: Any,
) -> RobotTask[Any]:
    """A task that `train` takes. See docs/own-reward.md.

    `reward(state)` or `reward(state, command)` is added to each step that does not end an episode.
    `features` are functions of the state, by name. With `edges`, the learner sees those alone.
    """
    kind, changes = task_class(task), Changes(reward, dict(features or {}), dict(edges or {}))
    if not issubclass(kind, RobotTask):
        raise BadInput(f"customize takes a robot's task, and '{task}' is a world.")
    if not all(map(callable, [*changes.features.values(), reward or callable])):
        raise BadInput("reward and each of features must be a function of the state.")
    if changes.features and not changes.edges:
        raise BadInput("Give edges too, for each feature that the learner is to see.")
    values = {**kind.plain_settings, **given_settings(settings)}
    made = customized(kind, changes)(kind.options_model.checked(values, f"the settings of {task}"))
    names = [feature.name for feature in made.features]
    for name in changes.features:
        if names.count(name) > 1 or iskeyword(name) or not name.isidentifier() or name[0] == "_":
            raise BadInput(f"A feature cannot be named {name!r}. Give it a new name, like energy.")
    made.grid()
    return made
