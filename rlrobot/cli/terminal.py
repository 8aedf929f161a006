"""Results go to standard output; progress and everything else to standard error."""

import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self, TextIO

from rlrobot.errors import BadInput
from rlrobot.monitor import NOBODY_TO_ASK, Monitor

REDRAW_EVERY_S = 0.1
LOG_EVERY_S = 2.0
SWITCH_INTERVAL_S = 0.0002  # Python's own would let a redraw hold up a command for 5 ms.


def report(result: Any, as_json: bool, *lines: str) -> None:
    if as_json:
        from pydantic_core import to_json

        lines = (to_json(result, inf_nan_mode="null").decode(),)
    print("\n".join(lines))


def result_lines(results: Mapping[str, float]) -> list[str]:
    def shown(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"

    return [f"  {_label(name)}: {shown(value)}" for name, value in results.items()]


def _label(name: str) -> str:
    for suffix, unit in ("_m_s", "m/s"), ("_m", "m"), ("_s", "s"):
        if name.endswith(suffix):
            name = f"{name.removesuffix(suffix)} ({unit})"
    return name.replace("_", " ")


class Closable:
    """A terminal's stream, which drops what it is given once the terminal has been closed."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()


class Terminal(Monitor):
    """Draws on a thread of its own, so that a stalled terminal never holds up a control loop."""

    def __init__(self) -> None:
        self._messages: SimpleQueue[str | None] = SimpleQueue()
        self._progress: tuple[float, float, str] | None = None

    def __enter__(self) -> Self:
        self._switch_interval_s = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        draw = self._draw_bar if sys.stderr.isatty() else self._draw_lines
        self._drawer = threading.Thread(target=draw, daemon=True)
        self._drawer.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._messages.put(None)
        self._drawer.join()
        sys.setswitchinterval(self._switch_interval_s)

    def note(self, message: str) -> None:
        self._progress = None
        self._messages.put(message)

    instruct = note

    def ask(self, question: str) -> str:
        if not (sys.stdin and sys.stdin.isatty()):
            raise BadInput(NOBODY_TO_ASK)
        self.__exit__()  # A redraw would wipe out what is being typed.
        try:
            print(question, end=" ", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline()):
                raise KeyboardInterrupt  # Ctrl-D
            return answer
        finally:
            self.__enter__()

    def progress(self, done: float, total: float, status: str) -> None:
        self._progress = (done, total, status)

    def _next_message(self) -> str | None:
        """Empty when it is only time to redraw, and None at the end."""
        try:
            return self._messages.get(timeout=REDRAW_EVERY_S)
        except Empty:
            return ""

    def _draw_lines(self) -> None:
        due = 0.0
        while (message := self._next_message()) is not None:
            if not message and (progress := self._progress) and time.monotonic() >= due:
                done, total, status = progress
                message = f"{done:,.0f} of {total:,.0f}: {status}"
                due = time.monotonic() + LOG_EVERY_S
            if message:
                print(message, file=sys.stderr, flush=True)

    def _draw_bar(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn

        text = TextColumn("{task.completed:,.0f}  {task.description}", markup=False)
        console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        with Progress(
            BarColumn(20),
            text,
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        ) as bar:
            row = bar.add_task("", visible=False)
            while (message := self._next_message()) is not None:
                done, total, status = self._progress or (0, 1, "")
                bar.update(
                    row, completed=done, total=total, description=status, visible=bool(status)
                )
                if message:
                    console.print(message, soft_wrap=True)
                    if "\a" in message:
                        console.bell()
                bar.refresh()
