"""Commands that are printed for users to paste."""

import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel


def command_line(words: Iterable[str]) -> str:
    """`words`, quoted for this system's shell."""
    return " ".join(map(_windows_word if sys.platform == "win32" else shlex.quote, words))


def _windows_word(word: str) -> str:
    """Double quotes, doubled within, are what cmd.exe and PowerShell have in common.

    Within them cmd.exe still expands %NAME%, and PowerShell $NAME and the backtick.
    """
    if re.fullmatch(r"[\w.:/\\=+-]+", word):
        return word
    # A program halves the backslashes that come before a quote.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def set_options(settings: Mapping[str, Any]) -> list[str]:
    """The words that give these settings to a command."""
    return [word for key, value in settings.items() for word in ("--set", f"{key}={typed(value)}")]


def typed(value: Any) -> str:
    """Text goes bare where `--set` takes it for text: not every shell passes quotes on."""
    if isinstance(text := plain(value), str) and text == text.strip():
        try:
            tomllib.loads(f"value = {text}")
        except tomllib.TOMLDecodeError:
            return text
    return as_toml(value)


def as_toml(value: Any) -> str:
    """On one line, as `--set` reads it."""
    import tomlkit

    line = tomlkit.array()
    line.append(plain(value))
    return line.as_string()[1:-1]


def plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, int | float | str | Mapping) else str(value)
