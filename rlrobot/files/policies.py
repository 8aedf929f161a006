"""Policy files: NumPy archives of plain arrays, with one JSON header. See docs/files.md."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rlrobot.errors import BadInput
from rlrobot.files.projection import Projection
from rlrobot.kernels import PythonFunction
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import STAGE_MEMORY
from rlrobot.learning.tiles import TileCoding
from rlrobot.paths import PathLike, check_writable, keep_copy, replacing
from rlrobot.policy import Checkpoint, Effort, Policy, Training
from rlrobot.registry import stored_task_class
from rlrobot.tasks.environment import AsSensed, Extended
from rlrobot.tasks.task import Task

FORMAT = "rlrobot policy"
VERSION = 1
MAX_UNPACKED_BYTES = 2_000_000_000
DISCRETIZERS: dict[str, type] = {"grid": Grid, "tiles": TileCoding, "projection": Projection}

Arrays: TypeAlias = Mapping[str, NDArray[Any]]
PolicyLike: TypeAlias = Policy | PathLike

_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
_INCONSISTENT = (ValueError, KeyError, TypeError, AttributeError, IndexError, ArithmeticError)


def save_policy(policy: Policy, path: PathLike) -> None:
    """Write the file whole, or leave what was there."""
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **_arrays(policy))


def _arrays(policy: Policy) -> dict[str, NDArray[Any]]:
    training, observer = policy.training, policy.observer
    observer = observer.observer if isinstance(observer, Extended) else observer
    kind = Task if isinstance(observer, AsSensed) else stored_task_class(policy.task_name)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "task": policy.task_name,
        "options": policy.options,
        "sensors": policy.sensors,
        "period_s": policy.period_s,
        "observer": kind.observer_name,
        "discretizers": [_kind(stage.discretizer, DISCRETIZERS) for stage in policy.stages],
        "settings": training.settings,
        "curve": [asdict(checkpoint) for checkpoint in training.curve],
        "summary": training.summary,
        "on_hardware": training.on_hardware,
        "physical": training.physical,
        "unfinished": training.unfinished,
    }
    arrays = {"header": np.array(json.dumps(header))} | _flatten(observer, "observer")
    for index, stage in enumerate(policy.stages):
        arrays |= _flatten(stage, f"stage{index}")
    return arrays | {f"resume.{name}": array for name, array in training.state.items()}


def replace_policy(policy: Policy, path: Path, force: bool = False) -> Path | None:
    """Save. Unless `force`, first copy a file that holds anything else, and return the copy."""
    backup = None if force or _holds(path, policy) else keep_copy(path)
    save_policy(policy, path)
    return backup


@dataclass
class PolicyOutput:
    """Where a run saves its policy, perhaps many times. The first save keeps what was there."""

    path: Path | None
    force: bool
    backup: Path | None = None

    def save(self, policy: Policy) -> None:
        if self.path:
            self.backup = replace_policy(policy, self.path, self.force) or self.backup
            self.force = True


def _holds(path: Path, policy: Policy) -> bool:
    try:
        stored, new = _arrays(load_policy(path)), _arrays(policy)
    except BadInput:
        return False
    return stored.keys() == new.keys() and all(
        stored[name].tobytes() == array.tobytes() for name, array in new.items()
    )


def load_policy(path: PolicyLike) -> Policy:
    """The policy in this file."""
    if isinstance(path, Policy):
        return path
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            if (
                sum(entry.file_size for entry in zipfile.ZipFile(file).infolist())
                > MAX_UNPACKED_BYTES
            ):
                raise BadInput(f"{path} unpacks to over {MAX_UNPACKED_BYTES:,} bytes.")
            header = json.loads(str(archive["header"])) if "header" in archive else None
            _check_format(header, path)
            return _assemble(header, dict(archive))
    except BadInput:
        raise
    except OSError as error:
        reason = error.strerror or "it is damaged"
        raise BadInput(f"Cannot read the policy {path}: {reason}.") from error
    except (*_UNREADABLE, *_INCONSISTENT, MemoryError) as error:
        raise BadInput(
            f"{path} is damaged, or is not a policy file ({error}). Make one with `rlrobot train`."
        ) from error


def check_policy_output(path: Path, force: bool) -> None:
    """Refuse to write where that would fail, or destroy what cannot simply be trained again."""
    check_writable(path)
    if force or not path.exists() or not path.stat().st_size:
        return
    try:
        if not load_policy(path).training.on_hardware:
            return
        holds = "a policy learned on hardware"
    except BadInput:
        if path.suffix == ".npz" and not zipfile.is_zipfile(path):
            return
        holds = "something other than a policy of this version"
    raise BadInput(f"{path} holds {holds}. Choose another --out, or replace it with --force.")


def _check_format(header: Any, path: PathLike) -> None:
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise BadInput(f"{path} is not an rlrobot policy file. Make one with `rlrobot train`.")
    if header["version"] != VERSION:
        raise BadInput(
            f"{path} has policy format version {header['version']}, and this rlrobot reads "
            f"version {VERSION}. Upgrade rlrobot."
        )


def _assemble(header: Any, arrays: Arrays) -> Policy:
    # Most policies open without their task, which may need a library that is not installed.
    kind = Task if header["observer"] == Task.observer_name else stored_task_class(header["task"])
    if header["observer"] != kind.observer_name:
        raise ValueError("its observer is not its task's")
    stages = []
    for index, name in enumerate(header["discretizers"]):
        discretizer = _rebuild(DISCRETIZERS[name], arrays, f"stage{index}.discretizer")
        stages.append(_rebuild(kind.stage_type, arrays, f"stage{index}", discretizer=discretizer))
    state = {
        # The first release called a random generator a stream.
        name.removeprefix("resume.").replace("stream.words", "generator.words"): array
        for name, array in arrays.items()
        if name.startswith("resume.")
    }
    policy = Policy(
        task_name=str(header["task"]),
        options=dict(header["options"]),
        sensors=tuple(header["sensors"]),
        period_s=float(header["period_s"]),
        observer=_rebuild(kind.observer_type, arrays, "observer"),
        stages=tuple(stages),
        training=_training(header, state),
    )
    _check_sound(policy)
    return policy


def _training(header: Any, state: Arrays) -> Training:
    curve = tuple(Checkpoint(**checkpoint) for checkpoint in header["curve"])
    settings, on_hardware = dict(header["settings"]), bool(header["on_hardware"])
    training = Training(settings, curve, dict(header["summary"]), state, on_hardware)
    # The first release wrote neither `physical` nor `unfinished`.
    left = (
        0 if on_hardware or settings.get("episodes") else -training.steps % settings.get("steps", 1)
    )
    unfinished = header.get("unfinished", left and (left, None))
    return replace(
        training,
        physical=bool(header.get("physical", on_hardware)),
        unfinished=Effort(int(unfinished[0]), unfinished[1] and int(unfinished[1]))
        if unfinished
        else None,
    )


def _check_sound(policy: Policy) -> None:
    """Compiled code checks no index, and a motor takes any number: so check here."""
    if not 0 < policy.period_s < math.inf:
        raise ValueError("its period is impossible")
    if zeros := (0.0,) * len(policy.own_parts.get("features", ())):  # In place of the user's code.
        observer = Extended(policy.observer, PythonFunction(lambda _: zeros), zeros)
        policy = replace(policy, observer=observer)
    observation = policy.observer.begin((0.0,) * len(policy.sensors))
    for stage in policy.stages:
        tables = (stage.weights, stage.actions)
        if not (
            stage.discretizer.is_sound()
            and stage.weights.shape == (stage.discretizer.size, len(stage.actions))
            and all(table.ndim == 2 and table.size for table in tables)
            and all(table.dtype == np.float64 and np.isfinite(table).all() for table in tables)
            and max(len(stage.enter), len(stage.stay)) <= len(observation)
        ):
            raise ValueError("its tables do not fit together, or hold no numbers")
        stage.keeps_action(observation, 1, True, np.zeros(STAGE_MEMORY))
    controller = policy.controller()
    for _ in range(2):
        controller.step((0.0,) * len(policy.sensors))


def _kind(part: object, kinds: Mapping[str, type]) -> str:
    return next(name for name, kind in kinds.items() if type(part) is kind)


def _flatten(part: Any, name: str) -> dict[str, NDArray[Any]]:
    if not hasattr(part, "_fields"):
        return {name: np.asarray(part)}
    flat = (_flatten(value, f"{name}.{field}") for field, value in part._asdict().items())
    return {key: array for arrays in flat for key, array in arrays.items()}


def _rebuild(kind: Any, arrays: Arrays, name: str, **known: Any) -> Any:
    """A field with a default may be newer than the file."""
    newer = {field for field in kind._field_defaults if f"{name}.{field}" not in arrays}
    stored = {field: arrays[f"{name}.{field}"] for field in {*kind._fields} - newer - known.keys()}
    fields = {field: array if array.ndim else array.item() for field, array in stored.items()}
    return kind(**fields, **known)
