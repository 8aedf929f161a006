"""A user's own controller as a control law: its answers are checked, and on a device timed."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlrobot.controllers import Controller
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers, PythonFunction, call_python, kernel
from rlrobot.usercode import CodeError, blamed, failure, place_of

# A busy computer makes any step late now and then. So a run ends on several late steps among the
# latest, or on one that is late by this long.
LATE_STEPS, LATEST_STEPS, STALLED_S = 3, 50, 0.2


class OwnLaw(NamedTuple):
    """A compiled loop leaves machine code only for the user's `step`."""

    resetting: PythonFunction
    stepping: PythonFunction
    aiming: PythonFunction
    like: Numbers
    command: Floats

    @kernel
    def reset(self) -> None:
        call_python(self.resetting, (0.0,), 0.0)

    @kernel
    def step(self, sensors: Numbers, ticks: int) -> None:
        answer = call_python(self.stepping, (sensors, ticks), self.like)
        for channel in range(len(answer)):
            self.command[channel] = answer[channel]

    def aim(self, target: float) -> None:
        self.aiming.function(target)


def own_law(controller: Controller, limits: list[tuple[float, float]], timed: bool) -> OwnLaw:
    """`limits` has a range for each command. Like a device, the law holds commands within it."""
    step = _timed(controller) if timed else controller.step
    (low, high), count = limits[0], len(limits)

    def reset(_: float) -> float:
        with blamed("Your controller"):
            controller.reset()
        return 0.0

    def aim(target: float) -> None:
        if hasattr(controller, "target"):
            controller.target = target
        elif target:
            raise BadInput("This controller has no attribute `target`, so it takes no target.")

    def answer(sensors: Numbers, ticks: int) -> Numbers:
        try:
            commands = step(sensors, ticks)
        except CodeError:
            raise
        except Exception as error:
            raise CodeError(failure("Your controller", error)) from error
        try:
            if count == 1 == len(commands) and low <= commands[0] <= high < math.inf:
                return (float(commands[0]),)  # The usual case, at twice the speed.
            if all(map(math.isfinite, commands)):
                pairs = zip(commands, limits, strict=True)
                return tuple([float(min(max(each, low), high)) for each, (low, high) in pairs])
        except (TypeError, ValueError, LookupError):
            pass
        raise CodeError(
            f"{place_of(controller.step)} returned {commands!r} for the sensors {sensors}. "
            f"It must return a finite number for each command, as in {(0.0,) * count}."
        )

    calls = PythonFunction(reset), PythonFunction(answer), PythonFunction(aim)
    return OwnLaw(*calls, (0.0,) * count, np.zeros(count))


def _timed(controller: Controller) -> Callable[..., Any]:
    """By the computer's clock, since a simulator or an emulator waits for as long as it takes."""
    period_s, late = controller.period_s, deque[bool](maxlen=LATEST_STEPS)

    def step(sensors: Numbers, ticks: int) -> Any:
        started = time.perf_counter()
        commands = controller.step(sensors, ticks)
        taken_s = time.perf_counter() - started
        late.append(taken_s > period_s)
        if late[-1] and (taken_s > period_s + STALLED_S or sum(late) >= LATE_STEPS):
            raise CodeError(
                f"{place_of(controller.step)} is too slow: it took {taken_s * 1000:.0f} ms, and "
                f"so misses its period of {period_s * 1000:g} ms on a real robot. "
                "Make it faster, or its period_s longer."
            )
        return commands

    return step


def checked_controller(given: Any) -> Controller:
    name = getattr(given, "__name__", type(given).__name__)
    if isinstance(given, type):
        raise BadInput(f"{name} is a class. Pass an object of it: {name}().")
    if missing := [each for each in ("period_s", "reset", "step") if not hasattr(given, each)]:
        raise BadInput(
            f"{name} is no policy, and no controller: it lacks {', '.join(missing)}. "
            "A controller has period_s, reset() and step(sensors, ticks=1)."
        )
    controller: Controller = given
    return controller
