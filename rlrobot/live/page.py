"""The monitor that puts a workflow on the page, besides telling the user's own monitor."""

import _thread
import math
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from rlrobot.control.pairing import Pairing
from rlrobot.control.trace import Trace
from rlrobot.devices.protocol import Device
from rlrobot.errors import BadInput, RlrobotError
from rlrobot.files.logs import Log
from rlrobot.live.curve import Curve
from rlrobot.live.learning import Watched, WatchedInSimulator
from rlrobot.live.pace import POLL_S, Pace
from rlrobot.live.replay import Exhibition, Replay
from rlrobot.live.running import Running
from rlrobot.live.subject import Subject
from rlrobot.live.visit import Visit
from rlrobot.monitor import Monitor
from rlrobot.robot import Robot
from rlrobot.training.simulated import InSimulator

OPENING_S = 20.0
RELOAD_S = 2.0  # A page that is gone for less than this is taken to be reloading.
STOPPING_S = 2.0
LAST_FRAME_S = 0.5
INSTRUCTION_S = 1.5  # It stays this long once the robot is under way.
NOTE_S = 5.0
SWITCH_INTERVAL_S = 0.0002  # Python's own would let a frame hold up a command for 5 ms.


class LivePage(Monitor):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.subject: Subject | None = None
        self.curve: Curve | None = None
        self.fault: str | None = None
        self.ending: str | None = None
        self._note, self._noted, self._progress = "", 0.0, (0.0, 0.0, "")
        self._instruction, self._instructed = "", 0.0
        self._running: Running | None = None
        self._visits: set[Visit] = set()
        self._left = self._stopped = -math.inf
        self._workflow = threading.get_ident()

    def note(self, message: str) -> None:
        self._note, self._noted = message, time.monotonic()
        self._monitor.note(message)

    def instruct(self, message: str) -> None:
        self._show_instruction(message)
        self._monitor.instruct(message)

    def progress(self, done: float, total: float, status: str) -> None:
        self._progress = done, total, status
        self._monitor.progress(done, total, status)

    def compiling(self) -> AbstractContextManager[None]:
        return self._monitor.compiling()

    def confirm(self, message: str) -> None:
        self._show_instruction(f"{message} Press Enter in the terminal to start.")
        self._monitor.confirm(message)
        self._show_instruction("")

    def follow(self, device: Device, trace: Trace) -> Callable[[Sequence[float], int], None]:
        self._running = running = Running(device, trace, self.is_watched)
        if not self.curve and trace.policy:
            self.curve = Curve.of(trace.policy.training)
        self.subject = running.subject
        return running.show

    def watching(self, practice: Any) -> Any:
        if isinstance(practice, InSimulator):
            if pace := self.subject and self.subject.pace:
                pace.ramp_again()
            pace = pace or Pace(self.is_watched, is_for_learning=True, ramps=True)
            watched: Watched = WatchedInSimulator(practice, pace)
        else:
            assert self.subject
            watched = Watched(practice, practice.trainer, self.subject)
            if self.subject.pace:
                self.subject.pace.is_for_learning = True
        self.subject, self.curve = watched.subject, watched.curve
        return watched

    def replay(self, source: Pairing | tuple[Log, Robot], title: str) -> None:
        pace = Pace(self.is_watched)
        player = (
            Exhibition(source, title, pace)
            if isinstance(source, Pairing)
            else Replay(*source, title, pace)
        )
        self.subject, self.curve = player.subject, player.curve
        with suppress(KeyboardInterrupt):
            player.play()

    def is_watched(self) -> bool:
        return bool(self._visits) or time.monotonic() < self._left + RELOAD_S

    def stop(self) -> None:
        """As Ctrl-C, but a double click must not cut the stopping and the saving short."""
        if self.ending or time.monotonic() < self._stopped + STOPPING_S:
            return
        self._stopped = time.monotonic()
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # This also ends a wait for Enter.
            signal.pthread_kill(self._workflow, signal.SIGINT)

    def words(self) -> dict[str, Any]:
        driven = self._running.driven if self._running else 0.0
        is_past = driven > self._instructed + INSTRUCTION_S
        return {
            "instruction": "" if is_past else self._instruction,
            "note": self._note if time.monotonic() < self._noted + NOTE_S else "",
            "progress": self._progress,
            "fault": self.fault,
            "ending": self.ending,
        }

    @contextmanager
    def visit(self) -> Iterator[Visit]:
        self._visits.add(visit := Visit(self))
        try:
            yield visit
        finally:
            self._left = time.monotonic()
            self._visits.remove(visit)

    def conclude(self, result: object) -> None:
        self.fault = getattr(result, "fault", None)
        if getattr(result, "outcome", None) == "fell":
            self.fault = "The robot fell. Check the policy on this rig with `rlrobot eval`."

    def close(self, ending: str) -> None:
        """Open pages get a last frame, unless they have stalled."""
        self.ending = "Stopped" if self.fault or self._stopped > -math.inf else ending
        _wait(lambda: all(each.has_seen_the_end for each in self._visits.copy()), LAST_FRAME_S)

    def _show_instruction(self, message: str) -> None:
        self._instruction, self._instructed = message.replace("\a", ""), time.monotonic()


@contextmanager
def live_page(monitor: Monitor) -> Iterator[LivePage]:
    """Print the page's address. On a terminal, also open it and wait a while for it."""
    try:
        from rlrobot.live.server import serving
    except ImportError:
        raise BadInput("--live needs the extra: pip install 'rlrobot[live]'.") from None
    if not (
        threading.current_thread() is threading.main_thread()
        and callable(signal.getsignal(signal.SIGINT))
    ):
        raise BadInput(
            "The page's stop button acts as Ctrl-C, which cannot reach this code. Use live=True "
            "on the main thread, with a handler for SIGINT."
        )
    page, ending, interval_s = LivePage(monitor), "Stopped", sys.getswitchinterval()
    with serving(page.visit) as address:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        try:
            print(f"Live at {address}", file=sys.stderr, flush=True)
            if sys.stderr.isatty():
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
                _wait(page.is_watched, OPENING_S)
            yield page
            ending = "Finished"
        except RlrobotError as error:
            page.fault = str(error)
            raise
        finally:
            page.close(ending)
            sys.setswitchinterval(interval_s)


def _wait(is_done: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not is_done() and time.monotonic() < deadline:
        time.sleep(POLL_S)
