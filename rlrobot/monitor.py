"""How a workflow keeps its user informed, and how Ctrl-C reaches it."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from rlrobot.errors import BadInput

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

NOBODY_TO_ASK = (
    "There is no terminal to ask which parts the robot has. Give a parts file with --rig, "
    "or --rig reference for the reference build."
)

_deferred: list[threading.Event] = []


class Monitor:
    """Subclass it to follow a workflow. No method may be slow: a control loop calls them."""

    def note(self, message: str) -> None:
        """Something that the user may like to know."""

    def instruct(self, message: str) -> None:
        """Something that the person at the robot has to know."""
        print(message, flush=True)

    def progress(self, done: float, total: float, status: str) -> None: ...

    def compiling(self) -> AbstractContextManager[None]:
        """Within this, a wait for the compiler is explained."""
        from rlrobot.learning.compiler import announcing

        return announcing(lambda: self.note("Compiling the simulator. This happens once."))

    def follow(self, device: Any, trace: Any) -> Callable[[Sequence[float], int], None] | None:
        """What is to get each row of a device's trace, and the ticks that it lasts."""
        return None

    def watching(self, practice: Any) -> Any:
        """The practice for a trainer to learn from: this one, or one that also shows it."""
        return practice

    def ask(self, question: str) -> str:
        """The user's answer to a question about the robot's parts."""
        try:
            return input(f"{question} ")
        except (EOFError, OSError):
            raise BadInput(NOBODY_TO_ASK) from None

    def confirm(self, message: str) -> None:
        """Return once the user agrees."""
        self.instruct(f"{message} Press Enter to start, or Ctrl-C to leave.")
        try:
            input()
        except EOFError:
            raise BadInput("There is no terminal to confirm motion on. Pass --yes.") from None


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C and its like into an event that work checks between its steps."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    handlers = handle_interrupts(lambda *_: interrupted.set())
    _deferred.append(interrupted)
    try:
        yield interrupted
    finally:
        _deferred.remove(interrupted)
        for number, handler in handlers.items():
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, handler)


def is_interrupted() -> bool:
    """Whether a Ctrl-C has been deferred, and so nothing should wait any longer."""
    return any(event.is_set() for event in _deferred)


def handle_interrupts(handler: Callable[[int, Any], object]) -> dict[int, Any]:
    """Give `handler` Ctrl-C, a request to terminate and a hang-up. Return who had each before."""

    def hang_up(number: int, frame: Any) -> None:
        # A closing terminal sends it twice, and the second must not cut the saving short.
        signal.signal(number, signal.SIG_IGN)
        handler(number, frame)

    handlers = {signal.SIGINT: handler, signal.SIGTERM: handler}
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # No nohup.
        handlers[signal.SIGHUP] = hang_up
    return {number: signal.signal(number, each) for number, each in handlers.items()}


def end_with_parent(lifeline: "Connection") -> None:
    """In a worker: leave interrupts to the parent, and end once its end of the pipe is closed."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
