"""Tasks give a robot or a world its observations, actions and rewards."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlrobot.errors import BadInput, suggest

if TYPE_CHECKING:
    from rlrobot.tasks.task import Task

# A task's name, its module here, and its class. A module is imported when it is asked for.
TASKS = {
    "balance": ("balance", "Balance"),
    "swing-up": ("swing_up", "SwingUp"),
    "walk": ("walk", "Walk"),
    "classic": ("classic", "Classic"),
}


def task_class(name: str) -> "type[Task[Any]]":
    if name.lower() not in TASKS:
        raise BadInput(f"'{name}' is no task and no file. {suggest(name, TASKS)}")
    module, attribute = TASKS[name.lower()]
    found: type[Task[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
