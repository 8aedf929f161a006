"""What `--policy` names: "random", a policy file, or an action for each state, in any form."""

import json
import os
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.policies import load_policy
from rlrobot.policy import Policy
from rlrobot.settings import MAX_FILE_BYTES
from rlrobot.tasks.task import Task
from rlrobot.worlds.world import World

ARROWS = {"↑": "u", "^": "u", "→": "r", ">": "r", "↓": "d", "v": "d", "←": "l", "<": "l"}


def read_fixed_policy(source: Any, world: Task[Any]) -> str | tuple[int, ...]:
    """The value of a world's `policy` setting, which needs no file."""
    assert isinstance(world, World)
    if isinstance(source, str) and source.lower() == "random":
        return "random"
    if callable(source):
        return _actions(list(map(source, world.observations())), world, "the policy")
    if isinstance(source, list | tuple | np.ndarray):
        return _actions(list(source), world, "the policy")
    if not isinstance(source, Policy):
        if not (isinstance(source, str | os.PathLike) and Path(source).is_file()):
            raise BadInput(f"--policy takes 'random' or a file, and there is no file '{source}'.")
        if not (Path(source).suffix.lower() == ".npz" or zipfile.is_zipfile(source)):
            return _actions(_entries(Path(source), world.marks is not None), world, source)

    policy = load_policy(source)
    learned_in = policy.task()
    if not (
        isinstance(learned_in, World)
        and (learned_in.shape, learned_in.action_names) == (world.shape, world.action_names)
        and learned_in.grid().size == world.grid().size
    ):
        raise BadInput(f"That policy is for '{policy.task_name}', and does not fit this world.")
    followed: str | tuple[int, ...] | None = learned_in.options.policy
    return followed or tuple(learned_in.table_of(policy.stages[-1]).argmax(axis=1).tolist())


def _entries(path: Path, is_map: bool) -> list[Any]:
    """A map's characters, separate words, or the `policy` that `solve --json` printed."""
    try:
        if path.stat().st_size > 10 * MAX_FILE_BYTES:
            raise BadInput(f"{path} is over {10 * MAX_FILE_BYTES:,} bytes. Is it the right file?")
        text = path.read_text(encoding="utf-8-sig").strip()
        if text.startswith(("{", "[")):
            listed = json.loads(text)
            return list(listed["policy"] if isinstance(listed, dict) else listed)
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadInput(f"Cannot read a policy from {path}: {error}.") from error
    return re.findall(r'[^\s,;"]' if is_map else r'[^\s,;"]+', text)


def _actions(entries: list[Any], world: World[Any], source: object) -> tuple[int, ...]:
    states = world.observations()
    words = [str(int(each) if isinstance(each, bool) else each).lower() for each in entries]
    if len(words) != len(states):
        raise BadInput(
            f"There are {len(words):,} entries in {source}. It needs one for each of the world's "
            f"{len(states):,} states and nothing else, with any mark for walls and exits."
        )
    numbers = {str(number): number for number in range(len(world.action_names))}
    numbers |= {str(name).lower(): number for number, name in enumerate(world.action_names)}
    actions = [numbers.get(word, numbers.get(ARROWS.get(word, word))) for word in words]
    for state, action in enumerate(actions):
        if action is None and (not world.has_model or world.model.live[state]):
            name = world.model.name_of(state) if world.has_model else f"state {states[state]}"
            raise BadInput(
                f"In {source}, {name} has {words[state]!r:.30}, which is none of "
                f"the actions: {', '.join(map(str, world.action_names))}."
            )
    return tuple(action or 0 for action in actions)
