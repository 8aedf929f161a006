"""How a step size, an exploration rate or a temperature changes as learning goes on.

0.1                     constant
decay:START:END[:STEPS] falls along a cubic, to reach END after STEPS (default: the whole run)
1/t:START[:VISITS[:END]] START / (1 + visits / VISITS), with the visits to the state in hand
"""

import math
from typing import NamedTuple

from rlrobot.kernels import kernel

CONSTANT, DECAY, INVERSE = range(3)


class Schedule(NamedTuple):
    kind: int
    start: float
    end: float
    per_span: float

    @classmethod
    def parse(cls, text: str | float, run_steps: int) -> "Schedule":
        name, *rest = str(text).lower().replace(" ", "").split(":")
        try:
            match name, [float(number) for number in rest]:
                case _, []:
                    schedule = cls(CONSTANT, float(name), float(name), 0.0)
                case "decay", [start, end, *span] if len(span) <= 1:
                    schedule = cls(DECAY, start, end, 1 / (span or [run_steps])[0])
                case "1/t", [start]:
                    schedule = cls(INVERSE, start, 0.0, 1.0)
                case "1/t", [start, visits, *end] if len(end) <= 1:
                    schedule = cls(INVERSE, start, (end or [0.0])[0], 1 / visits)
                case _:
                    raise ValueError
            if not all(0 <= number < math.inf for number in schedule):
                raise ValueError
        except (ValueError, ZeroDivisionError):
            raise ValueError(
                "should be a number of 0 or more, decay:START:END[:STEPS] "
                "or 1/t:START[:VISITS[:END]]"
            ) from None
        return schedule

    @kernel
    def at(self, steps: int, visits: float) -> float:
        if self.kind == INVERSE:
            return max(self.start / (1.0 + visits * self.per_span), self.end)
        left = max(1.0 - steps * self.per_span, 0.0)
        return self.end + (self.start - self.end) * left * left * left
