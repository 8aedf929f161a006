"""`balance`: keep a lifted pole upright. Duty and bins follow from the rig.

The bins are scaled to the *recoverable angle*: the largest lean from which the cart, at a given
duty, can still get back under the pole.
"""

import math
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, Field

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Discretizer, Grid, check_table_size
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment
from rlrobot.learning.tiles import Span
from rlrobot.randomness import RandomGenerator
from rlrobot.rig import Rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.pendulum.observer import FEATURES
from rlrobot.robots.pendulum.simulator import Starts
from rlrobot.robots.pendulum.stage import CartStage
from rlrobot.robots.pendulum.swing_rules import SWING_LIMIT_S, ComeToStart
from rlrobot.robots.pendulum.task import CartOptions, CartTask, symmetric_edges
from rlrobot.robots.pendulum.upright import FALLEN_RAD, StayUpright
from rlrobot.settings import Scope
from rlrobot.tasks.environment import Scenario
from rlrobot.tasks.task import Handover, Summary, Task, Trial

# A hand lets go 1 degree off, the zero may be another out, and the motor may be 15% weak.
NEEDED_RECOVERY_RAD = math.radians(3.5)
LEAST_RECOVERY_RAD = math.radians(1.5)
DUTY_PER_LOAD = 1.048  # The motor's back EMF keeps its load a little under the duty.
AIMED_SUCCESS_RATE = 0.99
STILL_POLE_S = 0.2


def recoverable_rad(rig: Rig, period_s: float, duty: float) -> float:
    frequency = rig.pole.frequency_rad_s
    lag = (1 + frequency / rig.cart.drag_per_s) * math.exp(
        frequency * (rig.link.delay_s + period_s / 2)
    )
    return rig.cart.speed_m_s(duty) * frequency / GRAVITY_M_S2 / lag


def duty_to_recover(rig: Rig, period_s: float, lean_rad: float) -> float:
    cart = rig.cart
    share = lean_rad / recoverable_rad(rig, period_s, 1.0)
    duty = share * (1 - cart.dead_band) + cart.dead_band + abs(cart.bias_m_s2) / cart.gain_m_s2
    return min(math.ceil(duty * 100) / 100, 1.0)


def coolest_duty(settings: dict[str, Any]) -> float:
    rig, period_s = settings["rig"], settings["period_s"]
    duty = min(duty_to_recover(rig, period_s, NEEDED_RECOVERY_RAD), _bearable_duty(rig))
    return max(duty, duty_to_recover(rig, period_s, LEAST_RECOVERY_RAD))


def _bearable_duty(rig: Rig) -> float:
    return round((rig.cart.max_load or 1.0) * DUTY_PER_LOAD, 3)


def _odd(bins: int) -> int:
    if bins % 2 == 0:
        raise ValueError("should be odd, so that the bins lie evenly about zero")
    return bins


OddBins: TypeAlias = Annotated[int, Field(ge=1), AfterValidator(_odd)]
Bins: TypeAlias = Annotated[OddBins, Scope.BINS]
Share: TypeAlias = Annotated[float, Field(gt=0, le=100), Scope.BINS]


class BalanceOptions(CartOptions):
    duty: Annotated[float, Scope.POLICY] = Field(default_factory=coolest_duty, gt=0, le=1)
    episode_s: Annotated[float, Scope.TRAINING] = Field(default=3.0, gt=0, le=1e6)
    start_spread: Annotated[float, Scope.TRAINING] = Field(default=0.8, ge=0, le=1)
    position_bins: Bins = 7
    velocity_bins: Bins = 5
    angle_bins: Bins = 1
    sway_bins: Bins = 1
    lean_bins: Bins = 11
    # The outermost edges, as shares of: half the travel; the speed at this duty; the
    # recoverable angle.
    position_range: Share = 0.6
    velocity_range: Share = 0.6
    angle_range: Share = 1.0
    sway_range: Share = 2.0
    lean_range: Share = 0.9


class Balance(CartTask[BalanceOptions]):
    name = "balance"
    options_model = BalanceOptions
    start = "upright"
    retries = True
    validation = Trial(episodes=150, seconds=20.0)

    @property
    def recoverable_rad(self) -> float:
        recoverable = recoverable_rad(self.rig, self.options.period_s, self.options.duty)
        return min(max(recoverable, LEAST_RECOVERY_RAD), 0.8 * FALLEN_RAD)

    def axes(self) -> list[tuple[int, float, float]]:
        """For each feature: its bins, its outermost edge in SI units, and the edges' crowding."""
        options, cart = self.options, self.rig.cart
        sway_rad_s = self.recoverable_rad * self.rig.pole.frequency_rad_s
        return [
            (options.position_bins, options.position_range * cart.travel_m / 2, 1.0),
            (options.velocity_bins, options.velocity_range * cart.speed_m_s(options.duty), 1.0),
            (options.angle_bins, options.angle_range * self.recoverable_rad, 1.3),
            (options.sway_bins, options.sway_range * sway_rad_s, 1.0),
            (options.lean_bins, options.lean_range * self.recoverable_rad, 1.3),
            (3, 0.5, 1.0),  # The last push: left, none yet, or right.
        ]

    def grid(self) -> Grid:
        options, axes = self.options, self.axes()
        check_table_size(math.prod(bins for bins, _, _ in axes), len(self.actions))
        units = self.observer().units(options.period_s)
        return Grid.with_edges(
            [
                symmetric_edges(bins, outermost / unit, crowding)
                for (bins, outermost, crowding), unit in zip(axes, units, strict=True)
            ]
        )

    def spans(self) -> list[Span]:
        """A feature that the grid ignores has a range all the same, for whoever gives it tiles."""
        units = self.observer().units(self.period_s)
        return [
            span or Span(-outermost / unit, outermost / unit, 0)
            for span, (_, outermost, _), unit in zip(
                super().spans(), self.axes(), units, strict=True
            )
        ]

    def stages(self, discretizer: Discretizer, weights: Floats) -> tuple[Stage, ...]:
        stage = Stage.everywhere(discretizer, weights, self.actions)
        patience = round(STILL_POLE_S / self.period_s)
        return (CartStage.of(stage, FEATURES.index("angle"), patience),)

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        return {"steps": 3_000_000, "alpha": "decay:0.1:0.002", "epsilon": "decay:0.1:0"}

    def device_defaults(self, from_empty: bool) -> dict[str, Any]:
        """A fall needs a hand, so nothing is explored, and wide tiles generalize from each one."""
        tiles = (1, 1, 0, 0, 2, 0)  # Position, velocity and lean.
        wide = {"discretizer": "tiles", "tiles": tiles, "gamma": 0.997, "lambda": 0.9}
        return super().device_defaults(from_empty=False) | (wide if from_empty else {})

    def rules(self) -> StayUpright:
        return StayUpright(self.rig.cart.travel_m / 2)

    def ordinary_starts(self) -> Starts:
        return Starts.from_a_hand(self.rig)

    def training(self, generator: RandomGenerator) -> Environment:
        """Short episodes from wide starts, to see the edge of what can be saved."""
        options = self.options
        spread = self.ordinary_starts().spread
        starts = Starts(
            State(
                options.start_spread * self.rig.cart.travel_m / 2,
                0.0,
                options.start_spread * self.recoverable_rad,
                spread.rate_rad_s,
            )
        )
        simulator = self.randomized_simulator(
            generator, self.randomization(options.vary_zero_deg), starts
        )
        return self.environment(self.scenario(simulator, options.episode_s))

    def validating(self, generator: RandomGenerator, seconds: float) -> Scenario:
        """With the zero as far off as in training, so that good tables still differ."""
        return self.changed({"eval_zero_deg": self.options.vary_zero_deg}).trial(generator, seconds)

    def handover_from(self, helper: Task[Any]) -> Handover:
        if not (isinstance(helper, CartTask) and helper.start == "hanging"):
            raise BadInput(
                f"--helper takes a swing-up policy, not one for '{helper.name}'. "
                "Make one with `rlrobot train swing-up`."
            )
        swinging = helper.changed({"rig": self.rig})
        return Handover(swinging, ComeToStart(swinging.rules()), 2 * SWING_LIMIT_S)

    def retry_settings(self, summary: Summary) -> dict[str, Any]:
        duty, max_load = self.options.duty, self.rig.cart.max_load
        bearable = _bearable_duty(self.rig)
        if summary["success_rate"] < AIMED_SUCCESS_RATE:
            more = duty_to_recover(self.rig, self.options.period_s, 1.35 * self.recoverable_rad)
            more = min(more, bearable) if max_load and duty < max_load else more
            return {"duty": more} if more > duty else {}
        if max_load and self.overheats(summary) and duty <= bearable:
            return {"duty": round(0.99 * duty * max_load / summary["highest_motor_load"], 3)}
        return {}
