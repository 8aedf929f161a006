"""A walker as a simulator. Its encoders are noisy, its commands come late, and it can be shoved."""

import math
from typing import NamedTuple

import numpy as np

from rlrobot.devices.protocol import Channel, DeviceSpec
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.walker.dynamics import (
    CompassGait,
    Drive,
    Frame,
    State,
    Variant,
    advance,
    compass_gait,
    hip_m,
)
from rlrobot.robots.walker.parameters import Walker

MEASURES = ("distance_m", "footsteps", "stepped_m", "work_j")

# A walking start is just after a heel strike. The rates are those of legs of 1 m.
HALF_SPREAD_RAD = (0.15, 0.25)
STANCE_RATE_RAD_S = (0.9, 1.2)
SWING_RATE_RAD_S = (0.0, 0.6)
STANDING_RAD = 0.02  # At a standstill, each leg is this close to vertical.
POKE_RAD_S = 0.3
RATE_WINDOW_S = 0.02  # A rate is the difference of two readings this far apart.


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


class Encoders(NamedTuple):
    count_rad: float  # With 0, angles are not rounded.
    noise_rad: float
    window_s: float

    @classmethod
    def of(cls, walker: Walker) -> "Encoders":
        counts, window_s = walker.sensors.counts_per_rev, RATE_WINDOW_S * walker.body.time_scale
        return cls(math.tau / counts if counts else 0.0, walker.sensors.noise_rad, window_s)

    @kernel
    def read(self, angle: float, rate: float, generator: RandomGenerator) -> tuple[float, float]:
        """A leg's angle and rate."""
        if self.count_rad == 0.0 and self.noise_rad == 0.0:
            return angle, rate
        now = self.sample(angle, generator)
        return now, (now - self.sample(angle - rate * self.window_s, generator)) / self.window_s

    @kernel
    def sample(self, angle: float, generator: RandomGenerator) -> float:
        angle += generator.between(-self.noise_rad, self.noise_rad)
        return round(angle / self.count_rad) * self.count_rad if self.count_rad else angle


class Conditions(NamedTuple):
    """What episodes are drawn from."""

    ranges: Floats  # Each is as likely, and has the least `Variant` and the most.
    standstill_share: float  # Of the starts.
    pushes: Pushes


class WalkerSimulator(NamedTuple):
    frame: Frame
    encoders: Encoders
    delay_s: float
    period_s: float
    rate_scale: float
    conditions: Conditions
    variant: Floats  # This episode's.
    state: Floats
    torques: Floats  # Those last asked for, which act until the next arrive.
    start_m: Floats  # One number: where the hip was.
    generator: RandomGenerator

    @classmethod
    def create(
        cls, walker: Walker, period_s: float, conditions: Conditions, generator: RandomGenerator
    ) -> "WalkerSimulator":
        return cls(
            frame=Frame.of(walker),
            encoders=Encoders.of(walker),
            delay_s=walker.sensors.delay_s,
            period_s=period_s,
            rate_scale=1 / walker.body.time_scale,
            conditions=conditions,
            variant=cache_padded(np.array(Variant.of(walker))),
            state=cache_padded(np.zeros(len(State._fields))),
            torques=cache_padded(np.zeros(2)),
            start_m=np.zeros(1),
            generator=generator,
        )

    @kernel
    def restart(self) -> Numbers:
        generator, (ranges, standstill_share, _) = self.generator, self.conditions
        chosen = generator.below(len(ranges))
        for field in range(len(self.variant)):
            self.variant[field] = generator.between(
                ranges[chosen, 0, field], ranges[chosen, 1, field]
            )
        model = self.model()
        if generator.fraction() < standstill_share:
            stance = generator.between(-STANDING_RAD, STANDING_RAD)
            swing = generator.between(-STANDING_RAD, STANDING_RAD)
            stance_rate = swing_rate = 0.0
        else:
            half = generator.between(*HALF_SPREAD_RAD)
            stance, swing = model.slope_rad - half, model.slope_rad + half
            stance_rate = self.rate_scale * generator.between(*STANCE_RATE_RAD_S)
            swing_rate = self.rate_scale * generator.between(*SWING_RATE_RAD_S)
        state = State(stance, swing, stance_rate, swing_rate, 0.0, 0.0, 0.0, 0.0)
        self.start_m[0] = hip_m(model, state)
        self.torques[0] = self.torques[1] = 0.0
        return self.enter(state)

    @kernel
    def advance(self, command: Floats) -> tuple[Numbers, int]:
        most_n_s, every_s = self.conditions.pushes
        push_n = 0.0
        if most_n_s > 0.0 and self.generator.fraction() * every_s < self.period_s:
            push_n = self.generator.between(-most_n_s, most_n_s) / self.period_s
        frame, torques, model, state = self.frame, self.torques, self.model(), self.true_state()
        for seconds in (self.delay_s, self.period_s - self.delay_s):
            state = advance(model, state, Drive(torques[0], torques[1], push_n), seconds)
            torques[0] = min(max(command[0], -frame.hip_n_m), frame.hip_n_m)
            torques[1] = min(max(command[1], -frame.ankle_n_m), frame.ankle_n_m)
        return self.enter(state), 1

    def poke(self, strength: float) -> None:
        """A watcher's shove, from -1 to 1."""
        self.state[State._fields.index("stance_rate_rad_s")] += (
            strength * POKE_RAD_S * self.rate_scale
        )

    @kernel
    def was_obeyed(self) -> bool:
        return True

    @kernel
    def finish(self, measures: Floats) -> None:
        """Write `MEASURES`."""
        state = self.true_state()
        measures[0] = hip_m(self.model(), state) - self.start_m[0]
        measures[1], measures[2], measures[3] = state.steps, state.foot_m, state.work_j

    @kernel
    def model(self) -> CompassGait:
        at = self.variant
        return compass_gait(self.frame, Variant(at[0], at[1], at[2], at[3], at[4]))

    @kernel
    def true_state(self) -> State:
        at = self.state
        return State(at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7])

    @kernel
    def enter(self, state: State) -> Numbers:
        """Keep `state`, and return what the sensors read in it."""
        for field in range(len(state)):
            self.state[field] = state[field]
        stance, stance_rate = self.encoders.read(state[0], state[2], self.generator)
        swing, swing_rate = self.encoders.read(state[1], state[3], self.generator)
        return stance, swing, stance_rate, swing_rate, state.foot_m, state.steps, state.slipped
