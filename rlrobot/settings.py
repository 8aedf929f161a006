"""Settings that users type, in TOML files or as options, checked against a model."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from enum import Enum
from pathlib import Path
from typing import Any, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator
from pydantic_core import ErrorDetails

from rlrobot.errors import BadInput, suggest
from rlrobot.paths import SIM, PathLike

MAX_FILE_BYTES = 4_000_000
MAX_NESTING = 8


class Scope(Enum):
    """Marks a task's setting that does not bear on every command. It is refused by the others."""

    POLICY = "is built into the policy"
    BINS = "shapes the policy's table"
    TRAINING = "shapes only the simulator's training episodes"


class Settings(BaseModel):
    """Immutable, finite, and with no key that the model does not name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _truth_is_no_number(cls, value: Any, info: Any) -> Any:
        if isinstance(value, bool) and "bool" not in str(
            cls.model_fields[info.field_name].annotation
        ):
            raise ValueError("true and false have no meaning here")
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any], source: object) -> Self:
        """Build the model, or raise `BadInput` with every fault that `source` has."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [
                each for each in error.errors() if each["type"] != "default_factory_not_called"
            ]
            for fault in faults:
                if isinstance(cause := fault.get("ctx", {}).get("error"), BadInput):
                    raise cause from None
            lines = "\n".join(f"  {cls._explain(fault)}" for fault in faults[:10])
            raise BadInput(f"Cannot use {source}:\n{lines}") from None

    @classmethod
    def _explain(cls, fault: ErrorDetails) -> str:
        key = ".".join(str(part) for part in fault["loc"] if part not in ("float", "str"))
        if fault["type"] == "extra_forbidden":
            return f"unknown key '{key}'. {cls._advice_on(key)}"
        if fault["type"] == "missing":
            return f"'{key}' is missing."
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not key or isinstance(fault["input"], Mapping):
            return f"{key}: {message}.".removeprefix(": ")
        return f"{key} = {fault['input']!r:.60}: {message}."

    @classmethod
    def _advice_on(cls, key: str) -> str:
        """A near miss among all keys, or else the keys of the same table."""
        names, table = cls.key_names(), key.rpartition(".")[0]
        beside = [name for name in names if name.rpartition(".")[0] == table]
        return suggest(key, names if get_close_matches(key, names) else beside or names)

    @classmethod
    def scope_of(cls, key: str) -> Scope | None:
        marks = cls.model_fields[key].metadata
        return next((mark for mark in marks if isinstance(mark, Scope)), None)

    @classmethod
    def key_names(cls) -> list[str]:
        """Every key, with a dot after the name of its table."""
        keys = []
        for name, field in cls.model_fields.items():
            kind = field.annotation
            is_table = isinstance(kind, type) and issubclass(kind, Settings)
            name = field.alias or name
            keys += [name, *(f"{name}.{key}" for key in (kind.key_names() if is_table else ()))]  # type: ignore[union-attr]
        return keys


ParametersLike: TypeAlias = Settings | PathLike  # A robot's parameters, their name or their file.


def find_toml(name: PathLike, folder: str, kind: str) -> Path:
    """The file that `name` means: one bundled in `sim/<folder>`, or the user's own."""
    bundled = {path.stem: path for path in sorted((SIM / folder).glob("*.toml"))}
    if isinstance(name, str) and name.lower() in bundled:
        return bundled[name.lower()]
    if not Path(name).is_file():
        raise BadInput(f"'{name}' is no bundled {kind} and no file. {suggest(str(name), bundled)}")
    return Path(name)


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables, with the keys in lower case."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{path} is over {MAX_FILE_BYTES:,} bytes. Is it the right file?")
        text = path.read_text(encoding="utf-8-sig")
        return _lower_keys(tomllib.loads(text), path)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise BadInput(f"{path} nests more than {MAX_NESTING} levels deep.") from error
    except tomllib.TOMLDecodeError as error:
        raise BadInput(
            f"{path} is not valid TOML: {error}. "
            "Write `key = value`, with a point in decimals, quotes around text and # before notes."
        ) from error


def _lower_keys(table: dict[str, Any], path: Path, depth: int = 1) -> dict[str, Any]:
    if depth > MAX_NESTING:
        raise BadInput(f"{path} nests more than {MAX_NESTING} levels deep.")
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise BadInput(f"{path} gives '{key.lower()}' twice. Remove one.")
        is_table = isinstance(value, dict)
        lowered[key.lower()] = _lower_keys(value, path, depth + 1) if is_table else value
    return lowered


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """Options under the names that files use. `None` stands for the default."""
    return {
        key.lower().replace("-", "_").rstrip("_"): value
        for key, value in options.items()
        if value is not None
    }
