"""A user's own code: finding it by `FILE.py:NAME`, and saying where in it something went wrong."""

import inspect
import os
import re
import runpy
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput, DeviceFault, suggest

_NOT_THE_USERS = ("<frozen", f"{Path(__file__).parent}{os.sep}", sysconfig.get_path("stdlib"))


class CodeError(DeviceFault):
    """The user's code failed as it ran. Like any fault, it stops the motors."""


def is_ours(thing: object) -> bool:
    """Whether a function or a class is part of this package."""
    return str(getattr(thing, "__module__", "")).partition(".")[0] == __package__


def is_users(file: str) -> bool:
    """Whether a source file is neither ours nor a library's."""
    return not (file.startswith(_NOT_THE_USERS) or "-packages" in file)


def is_reference(text: object) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r".+\.py(:[^/\\]*)?", text, re.IGNORECASE))


def referent(reference: str) -> Any:
    """What `FILE.py:NAME` names. The file is run once, and not as `__main__`."""
    file, _, name = reference.rpartition(":")
    if not file.lower().endswith(".py"):
        raise BadInput(f"Say which name in the file you mean: {reference}:NAME.")
    if not (path := Path(file).expanduser().resolve()).is_file():
        raise BadInput(f"There is no file {file}.")
    names = _names_in(path, path.read_bytes())
    if name not in names:
        known = [key for key in names if key[0] != "_" and not inspect.ismodule(names[key])]
        raise BadInput(f"{file} defines no '{name}'. {suggest(name, known)}")
    return names[name]


def defined_beside(reference: str) -> list[Any]:
    """Everything in the file of a reference that `referent` has found."""
    path = Path(reference.rpartition(":")[0]).expanduser().resolve()
    return list(_names_in(path, path.read_bytes()).values())


def made_by(reference: str) -> Any:
    """The same, but a class or a function is called, with no arguments."""
    named = referent(reference)
    if not (inspect.isclass(named) or inspect.isfunction(named)):
        return named
    with blamed(f"{reference}, called with no arguments,", BadInput):
        return named()


@cache
def _names_in(path: Path, source: bytes) -> dict[str, Any]:
    """It leaves no module behind, so its classes travel to `compare`'s workers whole."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # For its own imports.
    with blamed(path.name, BadInput):
        return runpy.run_path(str(path), run_name=f"<{path.stem}>")


@contextmanager
def blamed(what: str, kind: type[Exception] = CodeError) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise kind(failure(what, error)) from error


def failure(what: str, error: BaseException) -> str:
    """`error`, with the lines of the user's that led to it."""
    frames = [at for at in traceback.extract_tb(error.__traceback__) if is_users(at.filename)]
    lines = "".join(traceback.format_list(frames[-3:]))
    return f"{what} raised {type(error).__name__}: {error}\n{lines}".rstrip()


def place_of(function: Any) -> str:
    """Such as `Pid.step (pid.py, line 12)`."""
    name = getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
    code = getattr(function, "__code__", None)
    return f"{name} ({code.co_filename}, line {code.co_firstlineno})" if code else name


def arguments_taken(function: Any) -> int:
    """How many it must be given."""
    parameters = inspect.signature(function).parameters.values()
    return sum(
        each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD
        for each in parameters
    )
