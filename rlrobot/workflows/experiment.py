"""An experiment: a task and a learner's settings, from defaults, a file and options, in turn."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from rlrobot.errors import BadInput, suggest
from rlrobot.learning.learners import MODEL_LEARNERS, PREDICTORS
from rlrobot.learning.settings import LearnerSettings
from rlrobot.paths import PathLike
from rlrobot.policy import Effort, Policy
from rlrobot.settings import read_toml
from rlrobot.shell import command_line
from rlrobot.tasks import is_task, preset_of, task_class
from rlrobot.tasks.task import Task
from rlrobot.workflows.fixed_policy import read_fixed_policy

TaskLike: TypeAlias = Task[Any] | PathLike


@dataclass(frozen=True)
class Experiment:
    task: Task[Any]
    settings: LearnerSettings
    given: Mapping[str, Any]  # What the user chose, as against defaults.
    extra: Mapping[str, Any] = field(default_factory=dict)  # Of neither the task nor the learner.

    @classmethod
    def of(
        cls, task: TaskLike, options: Mapping[str, Any], extra_keys: Collection[str] = ()
    ) -> "Experiment":
        given, source = given_settings(options), "these settings"
        if isinstance(task, Task):
            kind, described = type(task), dict(task.options)
        elif is_file(task):
            name, in_file = read_experiment(Path(task))
            given, source = in_file | given, f"the experiment {task}"
            kind, described = task_class(name), preset_of(name)
        else:
            kind, described = task_class(str(task)), preset_of(str(task))

        extra = {key: given.pop(key) for key in extra_keys if key in given}
        task_values, learner_values = _split(given, kind, source)
        followed = task_values.pop("policy", None)
        if task_values or not isinstance(task, Task):
            task = kind(kind.options_model.checked(described | task_values, source))
        if followed is not None:
            given["policy"] = read_fixed_policy(followed, task)
            task = task.changed({"policy": given["policy"]})

        task.check_given(task_values)
        chosen = LearnerSettings.checked(learner_values, source)
        if chosen.algo in PREDICTORS and getattr(task.options, "policy", None) is None:
            raise BadInput(
                f"{chosen.algo} estimates the values of a fixed policy in a world. Give --policy, "
                f"or learn to act with --algo {PREDICTORS[chosen.algo]}."
            )
        defaults = task.learner_defaults(chosen.algo)
        if chosen.algo in MODEL_LEARNERS:
            defaults["discretizer"] = "grid"
        if chosen.episodes and (steps := task.steps_for(chosen.episodes)):
            defaults["steps"] = steps
        return cls(task, LearnerSettings.checked(defaults | learner_values, source), given, extra)

    def effort(self, resumed: Policy | None = None) -> Effort:
        """Asking again for what an interrupted run was asked for finishes that run."""
        settings = self.settings
        asked = {key: getattr(settings, key) for key in Effort._fields if key in self.given}
        if not resumed:
            return Effort(settings.steps, settings.episodes)
        stored = resumed.training.settings
        if "steps" in asked:  # `settings` keeps the first run's, as the span of its schedules.
            asked["steps"] = LearnerSettings(steps=self.given["steps"]).steps
        if resumed.training.unfinished and all(stored.get(k) == v for k, v in asked.items()):
            return resumed.training.unfinished
        if asked or resumed.training.on_hardware:
            most = asked.get("episodes") and self.task.steps_for(asked["episodes"])
            return Effort(asked.get("steps", most or settings.steps), asked.get("episodes"))
        return Effort(settings.steps, settings.episodes)

    def continuing(self, policy: Policy) -> "Experiment":
        """The experiment that made `policy`, with what may change laid over it."""
        if self.task.name != policy.task_name:
            raise BadInput(
                f"Cannot resume: the policy is for '{policy.task_name}', not '{self.task.name}'."
            )
        task_values, learner_values = _split(self.given, type(self.task), "these settings")
        # A user's own task is code, which only the task in hand has.
        is_same = self.task.options.model_dump(mode="json") == policy.options
        task = self.task if is_same else policy.task(**task_values)
        now, stored = (each.options.model_dump(mode="json") for each in (task, policy.task()))
        fixed = [key for key in now if key != "rig" and now[key] != stored[key]]
        fixed += [
            key
            for key in ("discretizer", "tilings", "tiles", "initial_value")
            if learner_values.get(key) not in (None, policy.training.settings.get(key))
        ]
        if fixed:
            raise BadInput(
                f"Cannot change {', '.join(fixed)} on resuming: the table was learned with "
                "other values. Train anew without --resume."
            )
        learner_values.pop("steps", None)  # Schedules keep the span of the first run.
        values = {**policy.training.settings, **learner_values}
        return replace(self, task=task, settings=LearnerSettings.checked(values, "these settings"))


def is_file(task: PathLike) -> bool:
    """Only a bare name is a task's: ./balance, or a `Path`, is the user's file."""
    return not (isinstance(task, str) and is_task(task)) and Path(task).is_file()


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options under the names that files use. `None` stands for the default."""
    return {
        key.lower().replace("-", "_").rstrip("_"): value
        for key, value in options.items()
        if value is not None
    }


def read_experiment(path: Path) -> tuple[str, dict[str, Any]]:
    """The name of the file's task, and its settings."""
    values = given_settings(read_toml(path))
    if {"cart", "pole"} <= values.keys():
        raise BadInput(f"{path} is a rig, not a task. Try: rlrobot train balance --rig {path}")
    if not isinstance(name := values.pop("task", "world" if "map" in values else None), str):
        raise BadInput(
            f'{path} names no task and has no map. Begin it with a line such as: task = "balance"'
        )
    for key in ("rig", "policy"):
        if isinstance(file := values.get(key), str) and (path.parent / file).is_file():
            values[key] = path.parent / file
    return name, values


def _split(
    values: Mapping[str, Any], kind: type[Task[Any]], source: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of the task, and those of the learner."""
    task_keys, learner_keys = list(kind.options_model.model_fields), LearnerSettings.key_names()
    for key in values:
        if key not in task_keys + learner_keys:
            advice = suggest(key, task_keys + learner_keys)
            if key in ("seeds", "grid"):
                advice = "It belongs to a sweep: run that with `rlrobot compare`."
            if key == "policy":
                advice = "A fixed policy's values are estimated in a world, such as grid4x4."
            raise BadInput(f"Cannot use {source}: this task has no setting '{key}'. {advice}")
    return (
        {key: value for key, value in values.items() if key in task_keys},
        {key: value for key, value in values.items() if key not in task_keys},
    )


def settings_of(policy: Policy) -> dict[str, Any]:
    """The settings with which `policy` was trained, less those that its robot's defaults give."""
    learner = policy.training.settings
    if policy.training.on_hardware:  # Those of a port would not suit the simulator.
        learner = {key: learner[key] for key in ("algo", "seed")}
    usual = Experiment.of(policy.task_name, {"algo": learner["algo"], "rig": policy.options["rig"]})
    defaults = usual.settings.model_dump(mode="json", by_alias=True) | {"algo": None}
    defaults |= usual.task.options.model_dump(mode="json")
    used = {**learner, **policy.options}
    return {key: value for key, value in used.items() if value != defaults.get(key)}


def train_command(task: str, settings: Mapping[str, Any]) -> str:
    import tomlkit

    words = ["rlrobot", "train", task]
    for key, value in given_settings(settings).items():
        (line := tomlkit.array()).append(value)
        text = value if isinstance(value, str) else line.as_string()[1:-1].replace(" ", "")
        words += [f"--{key}", text] if key == "algo" else ["--set", f"{key}={text}"]
    return command_line(words)
