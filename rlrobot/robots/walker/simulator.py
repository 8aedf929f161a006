"""A walker as a simulator. It reports its state exactly, and can be shoved."""

from typing import NamedTuple

import numpy as np

from rlrobot.devices.protocol import Channel, DeviceSpec
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.walker.dynamics import (
    CompassGait,
    Drive,
    State,
    advance,
    compass_gait_of,
    hip_m,
)
from rlrobot.robots.walker.parameters import Walker

MEASURES = ("distance_m", "footsteps", "stepped_m", "work_j")

# A walking start is just after a heel strike. The rates are those of legs of 1 m.
HALF_SPREAD_RAD = (0.15, 0.25)
STANCE_RATE_RAD_S = (0.9, 1.2)
SWING_RATE_RAD_S = (0.0, 0.6)
STANDING_RAD = 0.02  # At a standstill, each leg is this close to vertical.


def walker_spec(walker: Walker, period_s: float) -> DeviceSpec:
    motors = walker.motors
    return DeviceSpec(
        robot="walker",
        sensors=(
            Channel("stance_rad", "rad"),
            Channel("swing_rad", "rad"),
            Channel("stance_rate_rad_s", "rad/s"),
            Channel("swing_rate_rad_s", "rad/s"),
            Channel("foot_m", "m"),
            Channel("steps", "", low=0.0),
            Channel("slipped", "", 0.0, 1.0),
        ),
        commands=(
            Channel("hip_n_m", "N m", -motors.hip_n_m, motors.hip_n_m),
            Channel("ankle_n_m", "N m", -motors.ankle_n_m, motors.ankle_n_m),
        ),
        period_s=period_s,
    )


class Pushes(NamedTuple):
    """Level shoves at the hip, forward or back, at random times. Each lasts one period."""

    most_n_s: float = 0.0
    every_s: float = 1.0  # On average.


class WalkerSimulator(NamedTuple):
    model: CompassGait
    hip_n_m: float
    ankle_n_m: float
    period_s: float
    rate_scale: float
    standstill_share: float  # Of the starts.
    pushes: Pushes
    state: Floats
    start_m: Floats  # One number: where the hip was.
    generator: RandomGenerator

    @classmethod
    def create(
        cls,
        walker: Walker,
        period_s: float,
        standstill_share: float,
        pushes: Pushes,
        generator: RandomGenerator,
    ) -> "WalkerSimulator":
        return cls(
            model=compass_gait_of(walker),
            hip_n_m=walker.motors.hip_n_m,
            ankle_n_m=walker.motors.ankle_n_m,
            period_s=period_s,
            rate_scale=1 / walker.body.time_scale,
            standstill_share=standstill_share,
            pushes=pushes,
            state=cache_padded(np.zeros(len(State._fields))),
            start_m=np.zeros(1),
            generator=generator,
        )

    @kernel
    def restart(self) -> Numbers:
        generator = self.generator
        if generator.fraction() < self.standstill_share:
            stance = generator.between(-STANDING_RAD, STANDING_RAD)
            swing = generator.between(-STANDING_RAD, STANDING_RAD)
            stance_rate = swing_rate = 0.0
        else:
            half = generator.between(*HALF_SPREAD_RAD)
            stance, swing = self.model.slope_rad - half, self.model.slope_rad + half
            stance_rate = self.rate_scale * generator.between(*STANCE_RATE_RAD_S)
            swing_rate = self.rate_scale * generator.between(*SWING_RATE_RAD_S)
        state = State(stance, swing, stance_rate, swing_rate, 0.0, 0.0, 0.0, 0.0)
        self.start_m[0] = hip_m(self.model, state)
        return self.enter(state)

    @kernel
    def advance(self, command: Floats) -> tuple[Numbers, int]:
        most_n_s, every_s = self.pushes
        push_n = 0.0
        if most_n_s > 0.0 and self.generator.fraction() * every_s < self.period_s:
            push_n = self.generator.between(-most_n_s, most_n_s) / self.period_s
        hip = min(max(float(command[0]), -self.hip_n_m), self.hip_n_m)
        ankle = min(max(float(command[1]), -self.ankle_n_m), self.ankle_n_m)
        drive = Drive(hip, ankle, push_n)
        return self.enter(advance(self.model, self.true_state(), drive, self.period_s)), 1

    @kernel
    def was_obeyed(self) -> bool:
        return True

    @kernel
    def finish(self, measures: Floats) -> None:
        """Write `MEASURES`."""
        state = self.true_state()
        measures[0] = hip_m(self.model, state) - self.start_m[0]
        measures[1], measures[2], measures[3] = state.steps, state.foot_m, state.work_j

    @kernel
    def true_state(self) -> State:
        at = self.state
        return State(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7])

    @kernel
    def enter(self, state: State) -> Numbers:
        """Keep `state`, and return what the sensors read in it."""
        for field in range(len(state)):
            self.state[field] = state[field]
        return state[:7]
