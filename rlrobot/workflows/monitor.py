"""How a workflow keeps its user informed, and how Ctrl-C reaches it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rlrobot.errors import BadInput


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

    def confirm(self, message: str) -> None:
        """Return once the user agrees."""
        self.instruct(f"{message} Press Enter to start, or Ctrl-C to leave.")
        try:
            input()
        except EOFError:
            raise BadInput("There is no terminal to confirm motion on. Pass --yes.") from None


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Turn Ctrl-C, and a request to terminate, into an event that work checks between its steps."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return
    handlers = {
        number: signal.signal(number, lambda *_: interrupted.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
