"""What befalls the emulated rig, and what a person does to it when asked."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from rlrobot.emulator.chip import Upset
from rlrobot.link.messages import Flag

if TYPE_CHECKING:
    from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig

CONTACTS = {"stop": Flag.STOP_BUTTON, "switch-a": Flag.SWITCH_A, "switch-b": Flag.SWITCH_B}
GLITCH_S = 0.0009
JAMMED_M_S2 = 1000.0
JUMP_M, JUMP_RAD = 0.02, math.radians(20)
KNOCK_RAD_S = 2.0
REACTION_S = 0.3


def press_stop(world: "EmulatedRig") -> None:
    """The button cuts the motor's supply, so that nothing brakes the cart."""
    world.opened |= Flag.STOP_BUTTON
    world.model = world.model._replace(gain_m_s2=0.0, drag_per_s=0.0)


def press_switch(world: "EmulatedRig") -> None:
    world.opened |= world.random.choice([Flag.SWITCH_A, Flag.SWITCH_B])


def hang(world: "EmulatedRig") -> None:
    world.chip.upset = world.random.choice([Upset.HANG, Upset.DEAF_HANG])


def reboot(world: "EmulatedRig") -> None:
    world.chip.upset = Upset.RESET


def swap_bridge(world: "EmulatedRig") -> None:
    """As when the wire from D8 or D10 comes off: reverse then drives forward, or not at all."""
    world.two_pwm_inputs = not world.two_pwm_inputs


def jam(world: "EmulatedRig") -> None:
    world.model = world.model._replace(friction_m_s2=JAMMED_M_S2)


def loosen_cart(world: "EmulatedRig") -> None:
    world.cart_offset += (world.state.position_m + world.play.lead_m) * world.counts_per_m
    world.counts_per_m = 0.0


def loosen_pole(world: "EmulatedRig") -> None:
    world.pole_offset += world.state.angle_rad * world.counts_per_rad
    world.counts_per_rad = 0.0


def jump_cart(world: "EmulatedRig") -> None:
    world.cart_offset += world.random.choice([-JUMP_M, JUMP_M]) * world.counts_per_m


def jump_pole(world: "EmulatedRig") -> None:
    world.pole_offset += world.random.choice([-JUMP_RAD, JUMP_RAD]) * world.counts_per_rad


def knock(world: "EmulatedRig") -> None:
    kick = world.random.choice([-KNOCK_RAD_S, KNOCK_RAD_S])
    world.state = world.state._replace(rate_rad_s=world.state.rate_rad_s + kick)


# By the key that gives its time.
TIMED: dict[str, Callable[["EmulatedRig"], None]] = {
    "stop_s": press_stop,
    "switch_s": press_switch,
    "hang_s": hang,
    "reboot_s": reboot,
    "one_way_s": swap_bridge,
    "jam_s": jam,
    "cart_loose_s": loosen_cart,
    "pole_loose_s": loosen_pole,
    "cart_jump_s": jump_cart,
    "pole_jump_s": jump_pole,
    "knock_s": knock,
}


def tap(world: "EmulatedRig", contact: Flag, seconds: float) -> None:
    """Open a contact for a while."""

    def close(world: "EmulatedRig") -> None:
        world.tapped = 0

    world.tapped = contact
    world.later(seconds, close)


def click_start(world: "EmulatedRig", seconds: float = REACTION_S) -> None:
    def release(world: "EmulatedRig") -> None:
        world.start_pressed = False

    world.start_pressed = True
    world.later(seconds, release)


def glitch(world: "EmulatedRig") -> None:
    """Noise opens a contact for under a millisecond, now and again."""
    tap(world, world.random.choice(list(CONTACTS.values())), GLITCH_S)
    world.later(2 * GLITCH_S + world.random.expovariate(world.options.glitches_per_s), glitch)


def do_chore(world: "EmulatedRig", chore: str) -> None:
    """Tap one of the `CONTACTS`, `slide` the cart to mid-rail and beyond, or `turn` the pole."""

    def act(world: "EmulatedRig") -> None:
        state = world.state
        if chore in CONTACTS:
            tap(world, CONTACTS[chore], REACTION_S)
        elif chore == "slide":
            to_m = -math.copysign(0.06, state.position_m)
            world.hand.move(world.time_s, state, state._replace(position_m=to_m, angle_rad=math.pi))
        else:
            world.hand.move(world.time_s, state, state._replace(angle_rad=math.pi + math.tau))

    world.later(REACTION_S, act)
