"""Commands that are printed for users to paste."""

import re
import shlex
import sys
from collections.abc import Iterable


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
