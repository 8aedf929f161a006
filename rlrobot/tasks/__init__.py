"""Tasks give a robot or a world its observations, actions and rewards."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlrobot.errors import BadInput, suggest
from rlrobot.paths import SIM
from rlrobot.settings import read_toml

if TYPE_CHECKING:
    from rlrobot.tasks.task import Task

# A task's name, its module here, and its class. A module is imported when it is asked for.
TASKS = {
    "balance": ("balance", "Balance"),
    "swing-up": ("swing_up", "SwingUp"),
    "walk": ("walk", "Walk"),
    "classic": ("classic", "Classic"),
    "gait": ("gait", "Gait"),
    "grid4x4": ("grid_world", "GridWorld"),
    "grid4x3": ("grid_world", "GridWorld"),
    "cliff": ("grid_world", "GridWorld"),
    "world": ("grid_world", "GridWorld"),  # A user's own map.
}
GYM_PREFIX = "gym:"
CUSTOM_PREFIX = "custom:"  # A user's own task, which a policy can name but a command cannot.


def is_task(name: str) -> bool:
    return name.lower() in TASKS or name.lower().startswith(GYM_PREFIX)


def preset_of(name: str) -> dict[str, Any]:
    """The settings that a task's name implies."""
    if name.lower().startswith(GYM_PREFIX):
        return {"id": name[len(GYM_PREFIX) :]}
    file = SIM / "worlds" / f"{name.lower()}.toml"
    values = read_toml(file) if name.lower() in TASKS and file.is_file() else {}
    return {key: value for key, value in values.items() if key != "task"}


def task_class(name: str) -> "type[Task[Any]]":
    if not is_task(name):
        raise BadInput(f"'{name}' is no task and no file. {suggest(name, TASKS)}")
    module, attribute = TASKS.get(name.lower(), ("gym_task", "GymTask"))
    found: type[Task[Any]] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def stored_task_class(name: str) -> "type[Task[Any]]":
    """The class of the task that a policy names."""
    if not name.startswith(CUSTOM_PREFIX):
        return task_class(name)
    from rlrobot.tasks.custom import CustomTask

    return CustomTask
