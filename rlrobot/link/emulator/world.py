"""The rig around the emulated Uno: bridge, cart, pole, encoders, contacts and a hand.

The chip is given the path that the cart will take if the motor's pins stay as they are, and runs
until they change. The physics then follows it to that very cycle. So a period of balance costs
two exchanges with the chip, however fine the timing.
"""

import math
from collections.abc import Callable
from random import Random

from rlrobot.link.build import firmware_hex
from rlrobot.link.emulator.chip import HZ, Chip, Outputs
from rlrobot.link.emulator.hand import Hand
from rlrobot.link.emulator.options import Options
from rlrobot.link.messages import Flag
from rlrobot.physics.cart_pole import State, advance, cart_pole_of
from rlrobot.rig import SWITCH_BEYOND_TRAVEL_M, load_rig

DIRECTION_PIN, CUE_PIN, LED_PIN = 8, 12, 13
LONGEST_RUN_S = 0.022
SWITCH_TIMING_S = 0.0005


class World:
    """Tests read the truth here, and may change `state`, `model`, `opened` and the encoders."""

    def __init__(self, options: Options) -> None:
        self.rig = rig = load_rig(options.rig)
        self.model = cart_pole_of(rig)
        random = Random(options.seed)
        self.state = State(random.uniform(-0.3, 0.3) * rig.cart.travel_m, 0.0, math.pi, 0.0)
        self.hand = Hand(rig.cart.travel_m, random)
        self.time_s = 0.0
        self.duty = 0.0  # at the bridge's output, toward the world's +x
        self.outputs = Outputs(0, 0.0, 0.0, 0)
        self.first_cue_s = math.inf
        self.opened = 0  # contacts that a finger or a cut wire opens, as in `Flag`
        self.watch: Callable[[], None] = lambda: None  # called whenever time or a pin has moved

        def sign(part: str) -> int:
            return -1 if part in options.flip else 1

        self.counts_per_m = sign("cart") * rig.cart.counts_per_m
        self.counts_per_rad = sign("pole") * rig.pole.counts_per_rev / math.tau
        self.cart_offset, self.pole_offset = random.random(), random.random()
        self._motor_sign = sign("motor")
        self._switches = (Flag.SWITCH_A.value, Flag.SWITCH_B.value)[:: sign("switches")]
        self.switch_m = rig.cart.travel_m / 2 + SWITCH_BEYOND_TRAVEL_M
        self._two_pwm_inputs = options.bridge == "two-pwm"
        self.chip = Chip(firmware_hex(two_pwm_inputs=self._two_pwm_inputs))

    def run(self, longest_s: float) -> bytes:
        """Let up to `longest_s` pass, and return what the board sent."""
        start, seconds = self.state, min(longest_s, LONGEST_RUN_S)
        pressed = self._pressed(start)
        end = self._after(seconds)
        while self._pressed(end) != pressed and seconds > SWITCH_TIMING_S:
            seconds /= 2
            end = self._after(seconds)
        per_m, per_rad = self.counts_per_m, self.counts_per_rad
        paths = (
            start.position_m * per_m + self.cart_offset,
            start.velocity_m_s * per_m * seconds,
            end.position_m * per_m + self.cart_offset,
            end.velocity_m_s * per_m * seconds,
            start.angle_rad * per_rad + self.pole_offset,
            start.rate_rad_s * per_rad * seconds,
            end.angle_rad * per_rad + self.pole_offset,
            end.rate_rad_s * per_rad * seconds,
        )
        changes, sent = self.chip.run(math.ceil(seconds * HZ), paths, pressed | self.opened)
        for outputs in changes:
            self._follow_to(outputs.cycle)
            self._take(outputs)
            self.watch()
        self._follow_to(self.chip.cycle)
        self.hand.tire(self.time_s)
        self.watch()
        return sent

    def _after(self, seconds: float) -> State:
        if not self.hand.holding:
            return advance(self.model, self.state, self.duty, seconds)
        held = self.hand.state_at(self.time_s + seconds)
        if self.hand.slides_cart:
            return held
        cart = advance(self.model._replace(coupling_m=0.0), self.state, self.duty, seconds)
        return State(cart.position_m, cart.velocity_m_s, held.angle_rad, held.rate_rad_s)

    def _follow_to(self, cycle: int) -> None:
        self.state = self._after(cycle / HZ - self.time_s)
        self.time_s = cycle / HZ

    def _take(self, outputs: Outputs) -> None:
        self.outputs = outputs
        if self._two_pwm_inputs:
            self.duty = self._motor_sign * (outputs.d9 - outputs.d10)
        else:
            self.duty = self._motor_sign * outputs.d9 * (1 - 2 * outputs.is_high(DIRECTION_PIN))
        cue = outputs.is_high(CUE_PIN)
        if cue:
            self.first_cue_s = min(self.first_cue_s, self.time_s)
        self.hand.see(self.time_s, self.state, led=outputs.is_high(LED_PIN), cue=cue)

    def _pressed(self, state: State) -> int:
        if abs(state.position_m) < self.switch_m:
            return 0
        return self._switches[state.position_m < 0]
