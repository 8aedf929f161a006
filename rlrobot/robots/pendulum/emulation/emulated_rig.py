"""The rig around the emulated board: bridge, cart, pole, encoders, contacts and a hand."""

import math
from functools import partial

from rlrobot.emulator.board import EmulatedBoard
from rlrobot.emulator.chip import Inputs, Outputs
from rlrobot.link.build import firmware_hex
from rlrobot.link.messages import Flag
from rlrobot.rig import SWITCH_BEYOND_TRAVEL_M, load_rig
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.emulation.hand import Hand
from rlrobot.robots.pendulum.emulation.loose_drive import TAUT_BELT_HZ, LooseDrive, Play
from rlrobot.robots.pendulum.emulation.options import Options

DIRECTION_PIN, CUE_PIN, LED_PIN = 8, 12, 13
CONTACTS = {"stop": Flag.STOP_BUTTON, "switch-a": Flag.SWITCH_A, "switch-b": Flag.SWITCH_B}
START_OPEN = 1 << 3  # A3
LONGEST_RUN_S = 0.022
LONGEST_LOOSE_RUN_S = 0.008  # The chip is given a cubic, which fits a ringing belt no longer.
SWITCH_TIMING_S = 0.0005
GLITCH_S = 0.0009
JAMMED_M_S2 = 1000.0
JUMP_M, JUMP_RAD = 0.02, math.radians(20)
REACTION_S = 0.3


class EmulatedRig(EmulatedBoard):
    """Tests read the true state here, and may change `state`, `model`, `opened` and encoders."""

    options: Options

    def __init__(self, options: Options) -> None:
        self.rig = rig = load_rig(options.rig)
        self.two_pwm_inputs = options.bridge == "two-pwm"
        firmware = partial(firmware_hex, bridge=options.bridge)
        super().__init__(options, firmware, rig.link.delay_s)
        self.model = cart_pole_of(rig)._replace(
            friction_m_s2=rig.cart.friction_m_s2 + options.rub_m_s2,
            gain_m_s2=0.0 if "motor" in options.dead else rig.cart.gain_m_s2,
            friction_deg=options.pivot_deg or rig.pole.friction_deg,
        )
        position_m = self.random.uniform(-0.3, 0.3) * rig.cart.travel_m
        self.state = State(position_m, 0.0, math.pi + math.radians(options.pole_deg), 0.0)
        self.play = Play()
        self.hand = Hand(rig, self.random, options.late_s)
        self.opened: int = sum(CONTACTS[name] for name in options.cut)  # pressed, or cut
        self.tapped = 0  # the same, for a moment
        self.start_pressed = False

        def sign(part: str) -> int:
            return -1 if part in options.flip else 1

        def scale(encoder: str) -> int:
            return 0 if encoder in options.dead else sign(encoder)

        self.counts_per_m = scale("cart") * rig.cart.counts_per_m
        self.counts_per_rad = scale("pole") * rig.pole.counts_per_rev / math.tau
        self.cart_offset, self.pole_offset = self.random.random(), self.random.random()
        self.switch_m = rig.cart.travel_m / 2 + SWITCH_BEYOND_TRAVEL_M
        self._motor_sign = sign("motor")
        self._switches = (Flag.SWITCH_A.value, Flag.SWITCH_B.value)[:: sign("switches")]
        self._shorted = sum(CONTACTS.get(name, 0) for name in options.dead)
        self._zero_error_rad = math.radians(options.zero_deg)
        self._drive = None
        if options.backlash_m or options.belt_hz or options.pivot_deg:
            self._drive = LooseDrive(options.backlash_m, options.belt_hz or TAUT_BELT_HZ)
        if options.glitches_per_s:
            self.later(0.0, self._glitch)
        if options.start_s is not None:
            self.later(options.start_s, self.click_start)

    def inputs(self, longest_s: float) -> Inputs:
        self.hand.let_go_if_due(self.time_s)
        seconds = min(longest_s, LONGEST_LOOSE_RUN_S if self._drive else LONGEST_RUN_S)
        pressed, end = self._pressed(self.state), self._after(seconds)
        while self._pressed(end[0]) != pressed and seconds > SWITCH_TIMING_S:
            seconds /= 2
            end = self._after(seconds)
        now, then = self._counts(self.state, self.play, seconds), self._counts(*end, seconds)
        contacts = (pressed | self.opened | self.tapped) & ~self._shorted
        contacts |= 0 if self.start_pressed else START_OPEN
        return Inputs(seconds, (*now[:2], *then[:2], *now[2:], *then[2:]), contacts)

    def follow(self, time_s: float) -> None:
        seconds, options = time_s - self.time_s, self.options
        self.state, self.play = self._after(seconds)
        if time_s > self.clock_start_s:
            drift_rad_s = math.radians(options.pole_drift_deg_s)
            self.cart_offset += options.cart_drift_m_s * self.counts_per_m * seconds
            self.pole_offset += drift_rad_s * self.counts_per_rad * seconds

    def respond(self, outputs: Outputs) -> None:
        if self.two_pwm_inputs:
            self.duty = self._motor_sign * (outputs.d9 - outputs.d10)
        else:
            self.duty = self._motor_sign * outputs.d9 * (1 - 2 * outputs.is_high(DIRECTION_PIN))
        cue = outputs.is_high(CUE_PIN)
        has_begun = self.duty if self.options.clock == "homing" else cue
        if has_begun and self.clock_start_s == math.inf:
            self.start_clock()
        self.hand.see(self.time_s, self.state, led=outputs.is_high(LED_PIN), cue=cue)
        if self.hand.lifting:  # after the zeroing, which would cancel an earlier error
            self.pole_offset += self._zero_error_rad * self.counts_per_rad
            self._zero_error_rad = 0.0

    def inject(self, fault: str) -> None:
        state, choice = self.state, self.random.choice
        match fault:
            case "stop":  # The button cuts the motor's supply, so nothing brakes the cart.
                self.opened |= Flag.STOP_BUTTON
                self.model = self.model._replace(gain_m_s2=0.0, drag_per_s=0.0)
            case "switch":
                self.opened |= choice([Flag.SWITCH_A, Flag.SWITCH_B])
            case "one_way":  # Without its wire from D8 or D10, each bridge acts like the other.
                self.two_pwm_inputs = not self.two_pwm_inputs
            case "jam":
                self.model = self.model._replace(friction_m_s2=JAMMED_M_S2)
            case "cart_loose":
                self.cart_offset += (state.position_m + self.play.lead_m) * self.counts_per_m
                self.counts_per_m = 0.0
            case "pole_loose":
                self.pole_offset += state.angle_rad * self.counts_per_rad
                self.counts_per_rad = 0.0
            case "cart_jump":
                self.cart_offset += choice([-JUMP_M, JUMP_M]) * self.counts_per_m
            case "pole_jump":
                self.pole_offset += choice([-JUMP_RAD, JUMP_RAD]) * self.counts_per_rad
            case "knock":
                kick = choice([-1, 1]) * self.options.knock_rad_s
                self.state = state._replace(rate_rad_s=state.rate_rad_s + kick)
                if self.options.knock_every_s:
                    self.later(self.options.knock_every_s, partial(self.inject, fault))
            case _:
                super().inject(fault)

    def operate(self, action: str) -> None:
        """Tap one of the `CONTACTS`, `slide` the cart past mid-rail, or `turn` the pole."""

        def act() -> None:
            if action in CONTACTS:
                self._tap(CONTACTS[action], REACTION_S)
                return
            to = self.state._replace(angle_rad=math.pi + math.tau)
            if action == "slide":
                to = to._replace(position_m=-math.copysign(0.06, to.position_m), angle_rad=math.pi)
            self.hand.move(self.time_s, self.state, to)

        self.later(REACTION_S, act)

    def click_start(self, seconds: float = REACTION_S) -> None:
        self.start_pressed = True
        self.later(seconds, partial(setattr, self, "start_pressed", False))

    def _tap(self, contact: int, seconds: float) -> None:
        self.tapped = contact
        self.later(seconds, partial(setattr, self, "tapped", 0))

    def _glitch(self) -> None:
        """Noise opens a contact for under a millisecond, now and again."""
        self._tap(self.random.choice(list(CONTACTS.values())), GLITCH_S)
        quiet_s = self.random.expovariate(self.options.glitches_per_s)
        self.later(2 * GLITCH_S + quiet_s, self._glitch)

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

    def _pressed(self, state: State) -> int:
        if abs(state.position_m) < self.switch_m:
            return 0
        return self._switches[state.position_m < 0]
