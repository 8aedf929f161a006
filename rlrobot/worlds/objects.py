"""A Gymnasium environment that is passed as an object. It is registered, to be made as any is."""

from copy import deepcopy
from dataclasses import replace
from secrets import token_hex
from typing import Any

from rlrobot.control.operation import is_simulated
from rlrobot.errors import BadInput
from rlrobot.policy import Policy
from rlrobot.registry import GYM_PREFIX

NAMESPACE = "object/"


def is_environment(task: object) -> bool:
    return hasattr(task, "observation_space")


def named(task: Any) -> Any:
    """An environment's name as a task. Anything else is returned as it is."""
    return GYM_PREFIX + _registered(task) if is_environment(task) else task


def moved_to(policy: Policy, name: str) -> Policy:
    """A policy from Gymnasium, as if it had been learned on the task of this `name`."""
    if not policy.task_name.startswith(GYM_PREFIX):
        raise BadInput(f"The policy is for '{policy.task_name}', not for a Gymnasium environment.")
    options = {**policy.options, "id": name.removeprefix(GYM_PREFIX), "make": {}}
    return replace(policy, task_name=name, options=options)


def _registered(env: Any) -> str:
    """Each use gets a copy, wrappers and all. No other environment ever has the same ID."""
    from rlrobot.worlds.gym_bridge import gymnasium

    if not isinstance(env, gymnasium.Env):
        raise BadInput(f"{type(env).__name__} is no gymnasium.Env. Pass a single environment.")
    if not is_simulated(getattr(env.unwrapped, "_port", "sim")):
        raise BadInput(
            "This environment is on a port. Learn on a robot with train(TASK, port=...)."
        )
    try:
        kept = deepcopy(env)
    except Exception as error:  # What it holds may refuse in any way.
        raise BadInput(
            f"Cannot copy {env}: {error}. Pass it to gymnasium.register, and train on 'gym:ID'."
        ) from error
    env_id = f"{NAMESPACE}{type(env.unwrapped).__name__}.{token_hex(4)}"
    gymnasium.register(
        env_id,
        lambda: deepcopy(kept),  # type: ignore[arg-type]
        reward_threshold=getattr(env.spec, "reward_threshold", None),
        max_episode_steps=getattr(env.spec, "max_episode_steps", None),
    )
    return env_id
