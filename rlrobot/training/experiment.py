"""An experiment: a task and a learner's settings. This is where their precedence is decided.

Each of these overrides those before it: the task's defaults; its defaults for learning on a device,
or a resumed policy's settings; the experiment file; the options.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

from pydantic import Field

from rlrobot.errors import BadInput, suggest
from rlrobot.kernels import arrays_of
from rlrobot.learning.learners import (
    PREDICTORS,
    learner_class,
    learner_name,
    learner_settings,
    setting_names,
    unused_settings,
)
from rlrobot.learning.own import declared
from rlrobot.learning.settings import DEFAULT_ALGO, LearnerSettings
from rlrobot.paths import PathLike
from rlrobot.policy import Effort, Policy
from rlrobot.registry import is_task, preset_of, task_class
from rlrobot.robot import own_task
from rlrobot.settings import Scope, Settings, given_settings, read_toml
from rlrobot.shell import command_line, set_options
from rlrobot.tasks.task import RobotTask, Task
from rlrobot.usercode import is_ours

TaskLike: TypeAlias = Task[Any] | PathLike
DEVICE_PATIENCE_S = 1800.0  # Of driven time, unless `steps` is given.
FIXED_ON_RESUMING = ("discretizer", "tilings", "tiles", "initial_value")


class ReplaySettings(Settings):
    replay: int = Field(default=5, ge=0, le=1000)  # Passes over the past, after each episode.
    mirror: bool = True


class RunSettings(Settings):
    compiled: bool | None = None  # By default, if the run would otherwise take longer.


class Choices(NamedTuple):
    """What the user chose: a task or its name, and settings from a file with options over them."""

    task: Task[Any] | str
    values: dict[str, Any]
    source: str = "these settings"

    @classmethod
    def of(cls, task: TaskLike, options: Mapping[str, Any]) -> Self:
        """An option replaces what the file says of that setting, in its `grid` or outside it."""
        given = given_settings(options)
        grid = given_settings(_grid(given))
        if isinstance(task := own_task(task), Task):
            return cls(task, given)
        if not is_file(task):
            return cls(str(task), given)
        name, filed = read_experiment(Path(task))
        filed_grid = given_settings(_grid(filed))
        values = {key: filed[key] for key in filed if key not in grid} | given
        if grid := {key: filed_grid[key] for key in filed_grid if key not in given} | grid:
            values["grid"] = grid
        elif "grid" in filed:
            del values["grid"]
        return cls(name, values, f"the experiment {task}")


@dataclass(frozen=True)
class Experiment:
    task: Task[Any]
    settings: LearnerSettings  # Its `steps` are the span of its schedules, whatever the effort.
    effort: Effort
    compiled: bool  # The one decision on whether to compile. It changes no result.
    given: Mapping[str, Any]  # What the user chose, as against defaults.
    resumed: Policy | None = None
    replay: ReplaySettings | None = None  # On a device.
    unused: set[str] = field(default_factory=set)
    learner: Any = None  # Its class.
    controller: Any = None  # In a sweep: what is judged as it is, in a learner's place.

    @classmethod
    def of(
        cls,
        task: TaskLike,
        options: Mapping[str, Any],
        *,
        resumed: Policy | None = None,
        on_device: bool = False,
        lenient: bool = False,
        runs: int = 1,
    ) -> Self:
        """A setting that has no effect is refused or, if `lenient`, left out and named `unused`.

        `runs` is how many like it are to be run, and so to share its compiled code.
        """
        named, given, source = Choices.of(task, options)
        kind = type(named) if isinstance(named, Task) else task_class(named)
        own, learning, replaying, running = _divided(given, kind, source)
        plain = kind.plain_settings if on_device and not resumed else {}
        task = _task(named, own, source, plain)
        task.check_given(given)
        if resumed:
            resumed = _with_own_parts(resumed, task)
            task = _resumed_task(task, own, resumed)
        predicts = getattr(task.options, "policy", None) is not None
        if str(learning.get("algo")).lower() in PREDICTORS and not predicts:
            raise BadInput(
                f"{learning['algo']} estimates the values of a fixed policy in a world. Give "
                f"--policy, or learn to act with --algo {PREDICTORS[learning['algo'].lower()]}."
            )
        if on_device:
            _check_for_a_device(task, own, replaying)
        elif replaying:
            raise BadInput(
                f"'{min(replaying)}' is a setting of learning on a robot. Give a --port."
            )

        defaults = _defaults(task, learning, resumed, on_device)
        unused = unused_settings(defaults, learning, fixed_policy=predicts) if lenient else set()
        learning = {key: learning[key] for key in learning if key not in unused}
        settings = learner_settings(defaults, learning, source, fixed_policy=predicts)
        effort = Effort(settings.steps, settings.episodes)
        if settings.episodes and "steps" not in learning:
            effort = effort._replace(steps=task.steps_for(settings.episodes) or settings.steps)
        if resumed:
            settings = _resumed_settings(settings, resumed)
            # Asking again for what an interrupted run was asked for finishes that run.
            asked = {key: learning[key] for key in Effort._fields if key in learning}
            is_same = asked.items() <= resumed.training.settings.items()
            effort = (is_same and not on_device and resumed.training.unfinished) or effort
        elif idle := _idle_bins(task, own, settings):
            if not lenient:
                raise BadInput(
                    f"'{min(idle)}' would have no effect: with the other settings as they are, "
                    f"the table's {settings.discretizer} would be the same without it."
                )
            unused |= idle
        replay = ReplaySettings.checked(replaying, source) if on_device else None
        compiled = RunSettings.checked(running, source).compiled
        if compiled is None:  # On a device, each command waits for the learner.
            compiled = on_device or task.is_worth_compiling(runs * effort.likely_steps)
        learner = learner_class(learning.get("algo", settings.algo))
        return cls(task, settings, effort, compiled, given, resumed, replay, unused, learner)

    def with_settings(self, **settings: int) -> Self:
        """The same with another `seed`, or other `steps`."""
        effort = self.effort._replace(steps=settings.get("steps", self.effort.steps))
        return replace(self, settings=self.settings.model_copy(update=settings), effort=effort)


def is_file(task: PathLike) -> bool:
    """Only a bare name is a task's: ./balance, or a `Path`, is the user's file."""
    return not (isinstance(task, str) and is_task(task)) and Path(task).is_file()


def _grid(values: Mapping[str, Any]) -> Mapping[str, Any]:
    if not isinstance(grid := values.get("grid", {}), Mapping):
        raise BadInput("The grid should be a table: [grid], then lines like alpha = [0.1, 0.2].")
    return grid


def read_experiment(path: Path) -> tuple[str, dict[str, Any]]:
    """The name of the file's task, and its settings. The files that it names lie beside it."""
    values = given_settings(read_toml(path))
    if not isinstance(name := values.pop("task", "world" if "map" in values else None), str):
        raise BadInput(
            f'{path} names no task and has no map. Begin it with a line such as task = "balance", '
            f"or if it is a rig, try: rlrobot train balance --rig {path}"
        )

    def beside(file: Any) -> Any:
        if isinstance(file, list):
            return list(map(beside, file))
        found = isinstance(file, str) and (path.parent / file).is_file()
        return path.parent / file if found else file

    table: Any
    for table in (values, _grid(values)):
        table.update({key: beside(table[key]) for key in ("rig", "policy") if key in table})
    return name, values


def _divided(values: Mapping[str, Any], kind: type[Task[Any]], source: str) -> list[dict[str, Any]]:
    """The settings of the task, of the learner, of replay and of the run."""
    owners = [list(kind.options_model.model_fields), setting_names(), ReplaySettings.key_names()]
    if "algo" in values:
        owners[1] += learner_class(values["algo"]).settings_model().key_names()
    owners.append(RunSettings.key_names())
    parts: list[dict[str, Any]] = [{} for _ in owners]
    for key, value in values.items():
        part = next((part for part, keys in zip(parts, owners, strict=True) if key in keys), None)
        if part is None:
            advice = suggest(key, owners[0] + owners[1])
            if key in ("seeds", "grid"):
                advice = "It belongs to a sweep: run that with `rlrobot compare`."
            if key == "policy":
                advice = "A fixed policy's values are estimated in a world, such as grid4x4."
            raise BadInput(f"Cannot use {source}: this task has no setting '{key}'. {advice}")
        part[key] = value
    return parts


def _task(
    named: Task[Any] | str, own: dict[str, Any], source: str, defaults: Mapping[str, Any]
) -> Task[Any]:
    followed = own.pop("policy", None)
    if isinstance(named, Task):
        task = named.changed(own)
    else:
        kind = task_class(named)
        task = kind(kind.options_model.checked({**defaults, **preset_of(named), **own}, source))
    if followed is not None:
        from rlrobot.worlds.fixed_policy import read_fixed_policy

        own["policy"] = read_fixed_policy(followed, task)
        task = task.changed({"policy": own["policy"]})
    return task


def _defaults(
    task: Task[Any], learning: Mapping[str, Any], resumed: Policy | None, on_device: bool
) -> dict[str, Any]:
    stored = dict(resumed.training.settings) if resumed else {}
    named = learning.get("algo", stored.get("algo", DEFAULT_ALGO))
    algo, kind = learner_name(named), learner_class(named)
    if on_device or learning.keys() & Effort._fields or (resumed and resumed.training.on_hardware):
        stored.pop("episodes", None)
    defaults = task.learner_defaults(algo) | stored
    if on_device and isinstance(task, RobotTask):
        if not (resumed and resumed.training.on_hardware):
            defaults |= task.device_defaults(from_empty=not resumed)
        defaults["steps"] = round(DEVICE_PATIENCE_S / task.period_s)
    own = () if is_ours(kind) else declared(kind)
    kept = stored if stored.get("algo") == algo else {}
    return {key: value for key, value in defaults.items() if key not in own} | {
        key: kept[key] for key in own if key in kept
    }


def _check_for_a_device(
    task: Task[Any], own: Collection[str], replaying: Mapping[str, Any]
) -> None:
    if not isinstance(task, RobotTask):
        raise BadInput(f"'{task.name}' has no robot to learn on. Leave out --port.")
    for key in own:
        if (scope := task.options.scope_of(key)) is Scope.TRAINING:
            raise BadInput(f"'{key}' {scope.value}. Leave it out, or leave out --port.")
    if replaying.get("mirror") is True and not task.symmetry():
        raise BadInput(f"'{task.name}' has no mirror image to replay. Leave out 'mirror'.")


def _idle_bins(task: Task[Any], own: Collection[str], settings: LearnerSettings) -> set[str]:
    """The settings of bins without which the table's cells would be the same."""

    def cells(task: Task[Any]) -> list[bytes]:
        return [array.tobytes() for array in arrays_of(task.discretizer(settings)).values()]

    def is_idle(key: str) -> bool:
        setting = type(task.options).model_fields[key]
        if task.options.scope_of(key) is not Scope.BINS or setting.is_required():
            return False
        others = {name: value for name, value in task.options if name != key}
        usual = task.changed({key: getattr(type(task.options).checked(others, "defaults"), key)})
        return usual.options != task.options and cells(usual) == cells(task)

    return set(filter(is_idle, own))


def _with_own_parts(policy: Policy, task: Task[Any]) -> Policy:
    if policy.own_parts != task.own_parts:
        raise BadInput(
            "Cannot resume: the policy was learned with another reward, or other features or bins. "
            "Give the task that it was trained on, such as FILE.py:NAME, or train anew."
        )
    return policy.with_task(task) if task.own_parts else policy


def _resumed_task(task: Task[Any], own: Mapping[str, Any], policy: Policy) -> Task[Any]:
    if task.name != policy.task_name:
        raise BadInput(f"Cannot resume: the policy is for '{policy.task_name}', not '{task.name}'.")
    # A user's own task is code, which only the task in hand has.
    if task.options.model_dump(mode="json") != policy.options:
        task = policy.task(**own)
    now, stored = (each.options.model_dump(mode="json") for each in (task, policy.task()))
    _refuse_changes([key for key in now if key != "rig" and now[key] != stored[key]])
    return task


def _resumed_settings(settings: LearnerSettings, policy: Policy) -> LearnerSettings:
    stored, now = policy.training.settings, settings.model_dump(mode="json")
    shared = now.keys() & stored.keys()
    _refuse_changes([key for key in FIXED_ON_RESUMING if key in shared and now[key] != stored[key]])
    return settings.model_copy(update={"steps": stored.get("steps", settings.steps)})


def _refuse_changes(keys: list[str]) -> None:
    if keys:
        raise BadInput(
            f"Cannot change {', '.join(keys)} on resuming: the table was learned with "
            "other values. Train anew without --resume."
        )


def command_to_train(policy: Policy, **changes: Any) -> str:
    """The command that trains `policy` anew, with every setting that is not its rig's default."""
    if policy.own_parts or ":" in policy.training.settings.get("algo", ""):  # A user's own code.
        return f"your own train command, with {command_line(set_options(changes))}"
    learner = learner_settings(policy.training.settings, {}, "the policy")
    used = learner.model_dump(mode="json", by_alias=True)
    if policy.training.on_hardware:  # The rest would not suit the simulator.
        used = {"seed": learner.seed}
    usual = Experiment.of(policy.task_name, {"algo": learner.algo, "rig": policy.options["rig"]})
    defaults = usual.task.options.model_dump(mode="json")
    defaults |= usual.settings.model_dump(mode="json", by_alias=True)
    used = given_settings({**used, **policy.task().options.model_dump(mode="json")})
    chosen = {key: value for key, value in used.items() if value != defaults.get(key)}
    words = ["rlrobot", "train", policy.task_name, "--algo", learner.algo]
    return command_line([*words, *set_options(chosen | changes)])
