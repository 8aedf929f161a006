"""The rig around the emulated Uno: bridge, cart, pole, encoders, contacts and a hand.

The chip is given the path that the cart will take if the motor's pins stay as they are, and runs
until they change. The physics then follows it to that very cycle. So a period of balance costs
two exchanges with the chip, however fine the timing.
"""

import math
from bisect import insort
from collections.abc import Callable
from random import Random

from rlrobot.emulator.chip import HZ, Chip, Outputs
from rlrobot.link.build import bootloader_hex, firmware_hex
from rlrobot.link.messages import Flag
from rlrobot.rig import SWITCH_BEYOND_TRAVEL_M, load_rig
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.emulation import fault_injection
from rlrobot.robots.pendulum.emulation.hand import Hand
from rlrobot.robots.pendulum.emulation.loose_drive import TAUT_BELT_HZ, LooseDrive, Play
from rlrobot.robots.pendulum.emulation.options import Options

DIRECTION_PIN, CUE_PIN, LED_PIN = 8, 12, 13
START_OPEN = 1 << 3  # A3
LONGEST_RUN_S = 0.022
LONGEST_LOOSE_RUN_S = 0.008  # a belt rings, and the chip is given a cubic
SWITCH_TIMING_S = 0.0005


class EmulatedRig:
    """Tests read the truth here, and may change `state`, `model`, `opened` and the encoders."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.rig = rig = load_rig(options.rig)
        self.model = cart_pole_of(rig)._replace(
            friction_m_s2=rig.cart.friction_m_s2 + options.rub_m_s2,
            gain_m_s2=0.0 if "motor" in options.dead else rig.cart.gain_m_s2,
        )
        self.random = random = Random(options.seed)
        position_m = random.uniform(-0.3, 0.3) * rig.cart.travel_m
        self.state = State(position_m, 0.0, math.pi + math.radians(options.pole_deg), 0.0)
        self.play = Play()
        self.hand = Hand(rig, random, options.late_s)
        self.time_s = 0.0
        self.duty = 0.0  # at the bridge's output, toward the world's +x
        self.outputs = Outputs(0, 0.0, 0.0, 0)
        self.clock_start_s = math.inf  # from which the timed faults count
        self.opened = _flags(options.cut)  # by a finger or a cut wire, as in `Flag`
        self.tapped = 0  # the same, for a moment
        self.start_pressed = False
        self.watch: Callable[[], None] = lambda: None  # called whenever time or a pin has moved

        def sign(part: str) -> int:
            return -1 if part in options.flip else 1

        def scale(encoder: str) -> int:
            return 0 if encoder in options.dead else sign(encoder)

        self.counts_per_m = scale("cart") * rig.cart.counts_per_m
        self.counts_per_rad = scale("pole") * rig.pole.counts_per_rev / math.tau
        self.cart_offset, self.pole_offset = random.random(), random.random()
        self.switch_m = rig.cart.travel_m / 2 + SWITCH_BEYOND_TRAVEL_M
        self._motor_sign = sign("motor")
        self._switches = (Flag.SWITCH_A.value, Flag.SWITCH_B.value)[:: sign("switches")]
        self._shorted = _flags(options.dead)
        self._zero_error_rad = math.radians(options.zero_deg)
        self.two_pwm_inputs = options.bridge == "two-pwm"
        self._drive = None
        if options.backlash_m or options.belt_hz or options.pivot_deg:
            belt_hz, pivot_rad = options.belt_hz or TAUT_BELT_HZ, math.radians(options.pivot_deg)
            self._drive = LooseDrive(options.backlash_m, belt_hz, pivot_rad)
        self._events: list[tuple[float, Callable[[EmulatedRig], None]]] = []
        if options.glitches_per_s:
            self.later(0.0, fault_injection.glitch)
        if options.start_s is not None:
            self.later(options.start_s, fault_injection.click_start)

        firmware = None
        if not options.blank:
            firmware = options.firmware or firmware_hex(two_pwm_inputs=self.two_pwm_inputs)
        self.chip = Chip(firmware, options.bootloader and bootloader_hex(options.bootloader))

    def later(self, seconds: float, event: Callable[["EmulatedRig"], None]) -> None:
        insort(self._events, (self.time_s + seconds, event), key=lambda timed: timed[0])

    def run(self, longest_s: float) -> bytes:
        """Let up to `longest_s` pass, and return what the board sent."""
        events = self._events
        while events and events[0][0] <= self.time_s:
            events.pop(0)[1](self)
        seconds = min(longest_s, LONGEST_LOOSE_RUN_S if self._drive else LONGEST_RUN_S)
        if events:
            seconds = min(seconds, events[0][0] - self.time_s)
        pressed = self._pressed(self.state)
        end = self._after(seconds)
        while self._pressed(end[0]) != pressed and seconds > SWITCH_TIMING_S:
            seconds /= 2
            end = self._after(seconds)
        now, then = self._counts(self.state, self.play, seconds), self._counts(*end, seconds)
        paths = (*now[:2], *then[:2], *now[2:], *then[2:])
        contacts = (pressed | self.opened | self.tapped) & ~self._shorted
        contacts |= 0 if self.start_pressed else START_OPEN
        changes, sent = self.chip.run(math.ceil(seconds * HZ), paths, contacts)
        for outputs in changes:
            self._follow_to(outputs.cycle)
            self._take(outputs)
            self.watch()
        self._follow_to(self.chip.cycle)
        self.hand.tire(self.time_s)
        self.watch()
        return sent

    def _counts(self, state: State, play: Play, seconds: float) -> tuple[float, ...]:
        """Each encoder's count, and its slope over `seconds`."""
        return (
            (state.position_m + play.lead_m) * self.counts_per_m + self.cart_offset,
            (state.velocity_m_s + play.lead_m_s) * self.counts_per_m * seconds,
            state.angle_rad * self.counts_per_rad + self.pole_offset,
            state.rate_rad_s * self.counts_per_rad * seconds,
        )

    def _after(self, seconds: float) -> tuple[State, Play]:
        model = self.model
        if self.options.coasts:  # The back-EMF drives a current only while the PWM is high.
            model = model._replace(drag_per_s=model.drag_per_s * abs(self.duty))
        if self.hand.holding:
            cart = advance(model._replace(coupling_m=0.0), self.state, self.duty, seconds)
            return self.hand.held(self.time_s + seconds, cart), Play(self.play.lead_m)
        if self._drive:
            return self._drive.advance(model, self.state, self.play, self.duty, seconds)
        return advance(model, self.state, self.duty, seconds), self.play

    def _follow_to(self, cycle: int) -> None:
        seconds = cycle / HZ - self.time_s
        self.state, self.play = self._after(seconds)
        self.time_s = cycle / HZ
        if self.time_s > self.clock_start_s:
            options = self.options
            self.cart_offset += options.cart_drift_m_s * self.counts_per_m * seconds
            self.pole_offset += (
                math.radians(options.pole_drift_deg_s) * self.counts_per_rad * seconds
            )

    def _take(self, outputs: Outputs) -> None:
        self.outputs = outputs
        if self.two_pwm_inputs:
            self.duty = self._motor_sign * (outputs.d9 - outputs.d10)
        else:
            self.duty = self._motor_sign * outputs.d9 * (1 - 2 * outputs.is_high(DIRECTION_PIN))
        cue = outputs.is_high(CUE_PIN)
        if self.clock_start_s == math.inf and (
            self.duty if self.options.clock == "homing" else cue
        ):
            self._start_clock()
        self.hand.see(self.time_s, self.state, led=outputs.is_high(LED_PIN), cue=cue)
        if self.hand.lifting:  # after the zeroing, which would cancel an earlier error
            self.pole_offset += self._zero_error_rad * self.counts_per_rad
            self._zero_error_rad = 0.0

    def _start_clock(self) -> None:
        self.clock_start_s = self.time_s
        for key, inject in fault_injection.TIMED.items():
            if (seconds := getattr(self.options, key)) is not None:
                self.later(seconds, inject)

    def _pressed(self, state: State) -> int:
        if abs(state.position_m) < self.switch_m:
            return 0
        return self._switches[state.position_m < 0]


def _flags(names: frozenset[str]) -> int:
    return sum(flag.value for name, flag in fault_injection.CONTACTS.items() if name in names)
