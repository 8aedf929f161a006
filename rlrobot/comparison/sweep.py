"""A sweep: every combination of a grid of settings, each over the same seeds."""

import itertools
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from pydantic import Field

from rlrobot.control.pairing import is_controller
from rlrobot.errors import BadInput
from rlrobot.learning.learners import learner_class, setting_names
from rlrobot.learning.settings import DEFAULT_ALGO
from rlrobot.settings import Settings, given_settings
from rlrobot.shell import as_toml, command_line, plain, set_options, typed
from rlrobot.tasks.task import Task
from rlrobot.training.experiment import Choices, Experiment, TaskLike, is_file
from rlrobot.usercode import is_reference
from rlrobot.worlds import objects

USUAL_LEARNERS = ["q-learning", "sarsa", "td-lambda"]
USUAL_SEEDS = 10
MAX_VARIANTS = 1_000
MAX_RUNS = 100_000
MANY_RUNS = 20  # However short, these take longer to judge uncompiled than code takes to load.

Axes: TypeAlias = dict[str, list[Any]]


class Repeats(Settings):
    seeds: int = Field(ge=1, le=10_000)


@dataclass(frozen=True, eq=False)
class Variant:
    """One point of the grid."""

    choices: Mapping[str, Any]  # The learner, and each axis: a number, text, or None if unused.
    experiment: Experiment
    number: int  # Its place in the sweep.

    @property
    def name(self) -> str:
        return name_of(self.choices)


def name_of(choices: Mapping[str, Any]) -> str:
    used = {key: value for key, value in choices.items() if value is not None}
    name = ", ".join(at if key == "algo" else f"{key}={at}" for key, at in used.items())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in name)


@dataclass(frozen=True)
class Sweep:
    variants: tuple[Variant, ...]
    seeds: range
    command: str | None  # Gives the same results. A task made in Python has none.

    @classmethod
    def of(cls, task: TaskLike, options: Mapping[str, Any]) -> "Sweep":
        named, values, _ = Choices.of(objects.named(task), options)
        fixed, axes = _divided(values)
        repeats = {"seeds": fixed.pop("seeds", USUAL_SEEDS)}
        count = Repeats.checked(repeats, "these settings").seeds
        if not axes and "algo" not in fixed:
            axes = {"algo": USUAL_LEARNERS}
        _check_size(axes, count)

        variants = _variants(named, fixed, axes, count)
        first = variants[0].experiment.settings.seed
        algos = axes.get("algo", [fixed.get("algo", "")])
        has_code = callable(fixed.get("policy")) or not all(isinstance(at, str) for at in algos)
        if isinstance(task, Task) or objects.is_environment(task) or has_code:
            command = None
        elif "map" in fixed and is_file(task):  # A world's file is too long to spell out.
            command = _command(task, *_divided(given_settings(options)))
        else:
            command = _command(task if is_reference(task) else named, fixed | repeats, axes)
        return cls(variants, range(first, first + count), command)


def _variants(task: TaskLike, fixed: dict[str, Any], axes: Axes, seeds: int) -> tuple[Variant, ...]:
    """Each combination once, with the settings that have an effect in it."""
    variants: dict[str, Variant] = {}
    runs = seeds * math.prod(len(values) for key, values in axes.items() if key != "algo")
    algos = axes.get("algo", [fixed.get("algo", DEFAULT_ALGO)])
    if not (learners := [each for each in algos if not is_controller(each)]):
        raise BadInput("Give a learner too, such as --algo sarsa. `eval` judges controllers alone.")
    own_keys = {key for each in learners for key in _keys(each)} - set(setting_names())
    for point in itertools.product(*axes.values()):
        chosen = dict(zip(axes, point, strict=True))
        experiment = _experiment(task, fixed | chosen, own_keys, runs)
        if runs >= MANY_RUNS and "compiled" not in experiment.given:
            experiment = replace(experiment, compiled=True)
        shown = {key: None if key in experiment.unused else _shown(chosen[key]) for key in chosen}
        shown.pop("algo", None)
        name = _name((fixed | chosen).get("algo"), experiment, algos)
        variant = Variant({"algo": name, **shown}, experiment, len(variants))
        variants.setdefault(variant.name, variant)
    if idle := set.intersection(*(each.experiment.unused for each in variants.values())):
        used_elsewhere = experiment.unused - idle
        last = {key: at for key, at in (fixed | chosen).items() if key not in used_elsewhere}
        Experiment.of(task, last | {"algo": learners[-1]})  # Refuses them, and says why.
    return tuple(variants.values())


def _experiment(
    task: TaskLike, values: dict[str, Any], own_keys: set[str], runs: int
) -> Experiment:
    """`own_keys` are the settings that only a user's learners have."""
    algo = values.get("algo", DEFAULT_ALGO)
    if controller := algo if is_controller(algo) else None:
        idle = values.keys() & {*setting_names(), *own_keys} - {"seed"}
    else:
        idle = values.keys() & own_keys - set(_keys(algo))
    values = {key: values[key] for key in values if key not in idle}
    experiment = Experiment.of(task, values, lenient=True, runs=runs)
    return replace(experiment, controller=controller, unused=experiment.unused | idle - {"algo"})


def _keys(algo: Any) -> list[str]:
    return learner_class(algo).settings_model().key_names()


def _name(algo: Any, experiment: Experiment, algos: list[Any]) -> str:
    """Objects of one class, and classes of one name, are numbered."""
    if isinstance(algo, str | os.PathLike | None):
        return (
            str(algo) if experiment.controller or is_reference(algo) else experiment.settings.algo
        )

    def called(each: Any) -> str:
        return str(getattr(each, "__name__", type(each).__name__))

    alike = [id(each) for each in algos if called(each) == called(algo)]
    return called(algo) + (f" {alike.index(id(algo)) + 1}" if len(alike) > 1 else "")


def _divided(values: dict[str, Any]) -> tuple[dict[str, Any], Axes]:
    """The settings that all runs share, and those that vary."""
    fixed, axes = dict(values), {}
    grid = fixed.pop("grid", {})
    if isinstance(fixed.get("algo"), list | tuple):
        axes["algo"] = list(fixed.pop("algo"))
    for key, value in given_settings(grid).items():
        if key in fixed or key in axes:
            raise BadInput(f"'{key}' is given both in the grid and outside it. Remove one.")
        if not isinstance(value, list | tuple | range | np.ndarray):
            fixed[key] = value
        elif key in ("seed", "seeds"):
            raise BadInput("Seeds are no part of the grid. Give their number: seeds = 20.")
        else:
            axes[key] = value.tolist() if isinstance(value, np.ndarray) else list(value)
    return fixed, axes


def _check_size(axes: Axes, seeds: int) -> None:
    for key, values in axes.items():
        if not values:
            raise BadInput(f"The grid gives no value for '{key}'. List one or more.")
    variants = math.prod(map(len, axes.values()))
    if variants > MAX_VARIANTS or variants * seeds > MAX_RUNS:
        raise BadInput(
            f"The grid has {variants:,} combinations, and so {variants * seeds:,} runs. The limits "
            f"are {MAX_VARIANTS:,} combinations and {MAX_RUNS:,} runs. Split the sweep."
        )


def _command(task: object, fixed: Mapping[str, Any], axes: Axes) -> str:
    words = ["rlrobot", "compare", str(task)]
    for key, values in axes.items():
        if key == "algo":
            words += [word for algo in values for word in ("--algo", str(algo))]
        else:
            texts = list(map(typed, values))
            is_flat = not any(mark in text for text in texts for mark in ",[")
            words += ["--grid", f"{key}={','.join(texts) if is_flat else as_toml(values)}"]
    for key, value in fixed.items():
        is_option = key in ("algo", "steps", "seed", "seeds")
        words += [f"--{key}", str(value)] if is_option else set_options({key: value})
    return command_line(words)


def _shown(value: Any) -> float | str:
    value = plain(value)
    return value if isinstance(value, int | float | str) else as_toml(value)
