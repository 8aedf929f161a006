"""What became of each command sent to the board, going by the statuses that followed it.

A status gives the duty at its instant, and the delay of the last command that came in its period.
That delay tells which command it was, however many ticks the link takes.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_high

from rlrobot.link.messages import FULL_DUTY, Status

GRACE_S = 0.006  # A command outlasts its period by this much, so the next may be this late.
RECENT_DELAYS = 15


@dataclass
class _Command:
    answered: Status
    duty: float
    found: float | None = None  # the motor's duty when this command was due


class Deliveries:
    def __init__(self, period_s: float, expected_delay_s: float) -> None:
        self._period_s = period_s
        self._delays_s = deque([expected_delay_s], maxlen=RECENT_DELAYS)
        self._waiting: deque[_Command] = deque()
        self.obeyed = True  # The motor did as it was told, and on time, in the last step.
        self.settled: list[float] = []  # What it got for each command that the step accounted for.

    def restart(self) -> None:
        self._waiting.clear()

    def follow(self, answered: Status, duty: float, statuses: Iterable[Status]) -> None:
        """One step: `duty` was sent in answer to a status, and `statuses` have come since."""
        self._waiting.append(_Command(answered, duty))
        self.obeyed, self.settled = True, []
        for status in statuses:
            self._take(status)

    def _take(self, status: Status) -> None:
        usual_s, delay_s = median_high(self._delays_s), status.delay_10us / 100_000
        if delay_s:
            self._delays_s.append(delay_s)
        heard = self._ticks(delay_s) if 0 < delay_s <= usual_s + GRACE_S else None
        due, overdue = self._ticks(usual_s), self._ticks(usual_s + GRACE_S)
        at_motor = status.duty / FULL_DUTY
        while self._waiting:
            command = self._waiting[0]
            age = (status.sequence - command.answered.sequence) % 2**16
            is_clean = status.bad_frames == command.answered.bad_frames
            if age == due:
                command.found = at_motor
            if age == heard:
                is_same = status.duty == round(command.duty * FULL_DUTY)
                self._settle(command.duty if is_same else at_motor, is_same)
            elif heard and heard < age <= overdue and is_clean:
                self._settle(command.duty, True)  # It came in the same period as the next.
            elif age >= overdue or (heard and heard < age):
                # Where the status that would tell is lost, the command most likely is not.
                self._settle(command.duty if command.found is None else command.found, False)
            else:
                self.obeyed &= age < due
                return

    def _settle(self, duty: float, obeyed: bool) -> None:
        self._waiting.popleft()
        self.settled.append(duty)
        self.obeyed &= obeyed

    def _ticks(self, delay_s: float) -> int:
        """From a status to the first that shows an answer with this delay."""
        return int(delay_s / self._period_s + 1e-9) + 1
