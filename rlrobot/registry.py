"""Every robot and world, by name. A module is imported only once it is asked for."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

from rlrobot.errors import BadInput, suggest
from rlrobot.paths import SIM
from rlrobot.settings import read_toml
from rlrobot.tasks.task import CUSTOM_PREFIX, Task

# A robot, or where it is defined. The first serves the commands that are not told which.
ROBOTS: list[Any] = [
    "rlrobot.robots.pendulum.robot:PENDULUM",
    "rlrobot.robots.walker.robot:WALKER",
    "rlrobot.robots.textbook_cart.robot:TEXTBOOK_CART",
]
WORLDS = {
    "gait": "rlrobot.worlds.gait:Gait",
    # The last is a user's own map.
    **dict.fromkeys(["grid4x4", "grid4x3", "cliff", "world"], "rlrobot.worlds.grid:GridWorld"),
}
GYM_PREFIX = "gym:"
ARRAYS = "mdp"  # A world that only Python makes.


def robots() -> Iterator[Any]:
    """Each `rlrobot.Robot`."""
    return (resolve_name(each) if isinstance(each, str) else each for each in ROBOTS)


def task_names() -> list[str]:
    return [*(task.name for robot in robots() for task in robot.tasks), *WORLDS]


def is_task(name: str) -> bool:
    return name.lower().startswith(GYM_PREFIX) or _find(name.lower()) is not None


def task_class(name: str) -> type[Task[Any]]:
    found = _find(name.lower())
    if found is None:
        raise BadInput(f"'{name}' is no task and no file. {suggest(name, task_names())}")
    return found


def stored_task_class(name: str) -> type[Task[Any]]:
    """The class of the task that a policy names."""
    if name.startswith(CUSTOM_PREFIX):
        return _class_at("rlrobot.tasks.custom:CustomTask")
    if name == ARRAYS:
        return _class_at("rlrobot.worlds.arrays:ArrayWorld")
    if not is_task(name):
        raise BadInput(
            f"This policy is for the task '{name}', which no robot here has. "
            "In Python, pass its robot to rlrobot.register first."
        )
    return task_class(name)


def preset_of(name: str) -> dict[str, Any]:
    """The settings that a task's name implies."""
    if name.lower().startswith(GYM_PREFIX):
        return {"id": name[len(GYM_PREFIX) :]}
    file = SIM / "worlds" / f"{name.lower()}.toml"
    values = read_toml(file) if name.lower() in WORLDS and file.is_file() else {}
    return {key: value for key, value in values.items() if key != "task"}


def _find(name: str) -> type[Task[Any]] | None:
    if name.startswith(GYM_PREFIX):
        return _class_at("rlrobot.worlds.gym_task:GymTask")
    if name in WORLDS:
        return _class_at(WORLDS[name])
    return next((task for robot in robots() for task in robot.tasks if task.name == name), None)


def _class_at(place: str) -> type[Task[Any]]:
    found: type[Task[Any]] = resolve_name(place)
    return found
