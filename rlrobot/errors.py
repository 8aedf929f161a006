"""The errors that users meet. A message names the cause, then the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class RlrobotError(Exception):
    exit_status = 1


class BadInput(RlrobotError, ValueError):
    """A file, option or port cannot be used. Nothing has been trained, moved or overwritten."""

    exit_status = 2


class DeviceFault(RlrobotError):
    """The device cannot go on. A fault is no outcome: nothing is learned from it."""

    is_overheating = False  # Then rest alone mends it.


def suggest(typed: str, known: Iterable[str]) -> str:
    """A sentence that helps with a name that is not among the known ones."""
    names = list(dict.fromkeys(known))
    if close := get_close_matches(typed.lower(), names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}."
