"""A person at the rig, who goes by the board's lamps alone."""

import math
from random import Random

from rlrobot.physics.cart_pole import State, wrap

FAST_BLINK_S = 0.25
MOVE_S = 0.8
PATIENCE_S = 2.0
AIM_RAD = math.radians(0.5)
SWINGING = 0.1  # in rad, or in rad/s
OFF_CENTRE_SHARE = 0.05


class Hand:
    """On a fast blink it holds the pole upright until the cue; on a slow one it steadies it."""

    def __init__(self, travel_m: float, random: Random) -> None:
        self.holding = self.slides_cart = False
        self.present = True
        self._off_centre_m = OFF_CENTRE_SHARE * travel_m
        self._random = random
        self._lit_s: float | None = None
        self._was_fast: bool | None = None
        self._began_s = self._leave_s = 0.0
        self._from = self._to = State(0.0, 0.0, 0.0, 0.0)

    def see(self, time_s: float, state: State, *, led: bool, cue: bool) -> None:
        if cue:
            self.holding, self._lit_s, self._was_fast = False, None, None
        elif led and self._lit_s is None:
            self._lit_s = time_s
        elif not led and self._lit_s is not None:
            fast, self._lit_s = time_s - self._lit_s < FAST_BLINK_S, None
            # One flash may have been cut short, so it takes two of a kind.
            if self.present and fast == self._was_fast:
                self._answer(time_s, state, lift=fast)
            self._was_fast = fast

    def tire(self, time_s: float) -> None:
        if time_s > self._leave_s:
            self.holding = False

    def state_at(self, time_s: float) -> State:
        t = min((time_s - self._began_s) / MOVE_S, 1.0)
        share, rate = t * t * (3 - 2 * t), 6 * t * (1 - t) / MOVE_S
        slide_m = self._to.position_m - self._from.position_m
        turn_rad = self._to.angle_rad - self._from.angle_rad
        return State(
            self._from.position_m + slide_m * share,
            slide_m * rate,
            self._from.angle_rad + turn_rad * share,
            turn_rad * rate,
        )

    def _answer(self, time_s: float, state: State, lift: bool) -> None:
        if lift:
            # Still asked after a while, it aims again.
            if not self.holding or time_s > self._began_s + PATIENCE_S:
                self._take(time_s, state, lift)
            self._leave_s = time_s + PATIENCE_S
        elif max(abs(wrap(state.angle_rad - math.pi)), abs(state.rate_rad_s)) > SWINGING:
            self._take(time_s, state, lift)

    def _take(self, time_s: float, state: State, lift: bool) -> None:
        aim_rad = self._random.uniform(-AIM_RAD, AIM_RAD) + (0.0 if lift else math.pi)
        self.slides_cart = lift and abs(state.position_m) > self._off_centre_m
        angle_rad = state.angle_rad + wrap(aim_rad - state.angle_rad)
        self._from = state
        self._to = State(0.0, 0.0, angle_rad, 0.0)
        self.holding, self._began_s, self._leave_s = True, time_s, time_s + MOVE_S
