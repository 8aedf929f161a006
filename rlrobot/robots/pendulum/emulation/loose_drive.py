"""A mechanism with the flaws that training leaves out: backlash and a soft belt.

The moving mass is split in two. The motor, which bears the cart's encoder, pulls the carriage
through a damped spring with a gap in it. With a stiff belt and no gap, this is `dynamics.advance`.
"""

import math
from typing import NamedTuple

from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import CartPole, State

STEP_S = 0.0005
CARRIAGE_SHARE = 0.2  # of the moving mass, without the pole; the geared rotor is most of the rest
TAUT_BELT_HZ = 100.0
BELT_DAMPING_RATIO = 0.1


class Play(NamedTuple):
    """How far, and how fast, the motor is ahead of the carriage."""

    lead_m: float = 0.0
    lead_m_s: float = 0.0


class LooseDrive(NamedTuple):
    backlash_m: float
    belt_hz: float  # at which the carriage rings against a locked motor

    def advance(
        self, model: CartPole, state: State, play: Play, duty: float, seconds: float
    ) -> tuple[State, Play]:
        position, velocity, angle, rate = state
        lead, motor = play.lead_m, velocity + play.lead_m_s
        falling, coupling = model.frequency_rad_s**2, model.coupling_m
        per_length = falling / GRAVITY_M_S2
        share = CARRIAGE_SHARE + coupling * per_length
        ringing = math.tau * self.belt_hz
        stiffness, damping = share * ringing**2, 2 * BELT_DAMPING_RATIO * share * ringing
        steps = math.ceil(seconds / STEP_S)
        step, gap = seconds / max(steps, 1), self.backlash_m / 2
        rubbing = model.friction_m_s2 * step
        sticking = falling * math.sin(math.radians(model.friction_deg)) * step
        drive = model.gain_m_s2 * duty
        for _ in range(steps):
            stretch = _less(lead, gap)
            pull = stiffness * stretch + damping * (motor - velocity) if stretch else 0.0
            sin, cos = math.sin(angle), math.cos(angle)
            swing = falling * sin - model.damping_per_s * rate
            force = pull + model.bias_m_s2 - coupling * (cos * swing - sin * rate * rate)
            mass = share - coupling * per_length * cos * cos
            motor += (drive - model.drag_per_s * motor - pull) / (1 - share) * step
            motor = _less(motor, rubbing)
            faster = _less(velocity + force / mass * step, rubbing * share / mass)
            if abs(position) >= model.bumper_m and faster * position > 0:
                faster = 0.0
            rate = _less(rate + swing * step - per_length * cos * (faster - velocity), sticking)
            velocity = faster
            position += velocity * step
            angle += rate * step
            lead += (motor - velocity) * step
        return State(position, velocity, angle, rate), Play(lead, motor - velocity)


def _less(value: float, amount: float) -> float:
    """`value`, brought toward zero by `amount` and no further."""
    return value - amount if value > amount else value + amount if value < -amount else 0.0
