"""`walk`: keep a two-legged walker going. Nothing rewards progress: stopping is a failure.

Times, lengths and rates are given for legs of 1 m, and scaled to the walker.
"""

import math
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from rlrobot.devices.protocol import DeviceSpec
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.settings import ANY_CASE
from rlrobot.randomness import RandomGenerator
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.walker.dynamics import Variant
from rlrobot.robots.walker.parameters import Roughness, Slope, Walker, load_walker
from rlrobot.robots.walker.simulator import (
    MEASURES,
    Conditions,
    Pushes,
    WalkerSimulator,
    walker_spec,
)
from rlrobot.settings import Scope, Settings
from rlrobot.tasks.environment import Scenario
from rlrobot.tasks.task import Feature, RobotTask, Summary, Trial

PERIOD_S = 0.1
FALLEN_STANCE_RAD = 0.6
FALLEN_SWING_RAD = 1.2
STALLED_S = 2.0
SHORTEST_STEP_M = 0.3
RESTING_RAD_S = 0.45  # Half that of the slowest walking start, since a rate is noisy.
JOSTLE_EVERY_S = 1.0
# The outermost bin edges.
STANCE_RAD, SWING_RAD = (-0.35, 0.35), (-0.55, 0.45)
STANCE_RATE_RAD_S, SWING_RATE_RAD_S = (0.0, 1.8), (-3.0, 2.0)

FOOT_M, STEPS, TICKS_SINCE_STRIKE, FREE_STEPS = range(4)


class KeepWalking(NamedTuple):
    """-1 for a fall, a slip, a shuffle or a stall, and otherwise 0."""

    shortest_step_m: float
    stalled_ticks: int
    resting_rad_s: float
    memory: Floats

    @kernel
    def begin(self, sensors: Numbers) -> None:
        _, _, stance_rate, _, foot_m, steps, _ = sensors
        memory = self.memory
        memory[FOOT_M], memory[STEPS], memory[TICKS_SINCE_STRIKE] = foot_m, steps, 0.0
        # From a standstill, the first step may be short.
        memory[FREE_STEPS] = steps + (1.0 if stance_rate < self.resting_rad_s else 0.0)

    @kernel
    def judge(self, sensors: Numbers, ticks: int, command: Floats) -> tuple[float, bool]:
        stance, swing, _, _, foot_m, steps, slipped = sensors
        memory = self.memory
        failed = abs(stance) > FALLEN_STANCE_RAD or abs(swing) > FALLEN_SWING_RAD or slipped > 0.0
        memory[TICKS_SINCE_STRIKE] += 1.0
        if steps > memory[STEPS]:
            step_m = (foot_m - memory[FOOT_M]) / (steps - memory[STEPS])
            failed = failed or (step_m < self.shortest_step_m and steps > memory[FREE_STEPS])
            memory[FOOT_M], memory[STEPS], memory[TICKS_SINCE_STRIKE] = foot_m, steps, 0.0
        failed = failed or memory[TICKS_SINCE_STRIKE] >= self.stalled_ticks
        return (-1.0 if failed else 0.0), failed

    @kernel
    def succeeded(self, last: Outcome) -> bool:
        return last.truncated


def _named_walker(walker: Any) -> Any:
    return load_walker(walker) if isinstance(walker, str | os.PathLike) else walker


def _period_s(settings: dict[str, Any]) -> float:
    return round(PERIOD_S * float(settings["rig"].body.time_scale), 3)


Bins: TypeAlias = Annotated[int, Field(ge=3, le=1000), Scope.BINS]


class WalkOptions(Settings):
    rig: Annotated[Walker, BeforeValidator(_named_walker)] = Field(default_factory=load_walker)
    period_s: Annotated[float, Scope.POLICY] = Field(default_factory=_period_s, ge=0.001, le=1)
    # These two are in the place of the walker file's.
    slope_deg: Slope | None = None
    roughness_m: Roughness | None = None
    vary_body: float = Field(default=0.1, ge=0, le=0.3)
    push_n_s: float = Field(default=0.0, ge=0, le=1e4)
    push_every_s: float = Field(default=5.0, gt=0, le=1e6)
    start: Annotated[Literal["walking", "standstill"], ANY_CASE] = "walking"
    episode_steps: Annotated[int, Scope.TRAINING] = Field(default=150, ge=1, le=10**7)
    standstill_share: Annotated[float, Scope.TRAINING] = Field(default=0.45, ge=0, le=1)
    # Multiplies the shortest step.
    step_margin: Annotated[float, Scope.TRAINING] = Field(default=1.0, ge=1, le=3)
    # Pushes, as a share of mass sqrt(g leg).
    jostle: Annotated[float, Scope.TRAINING] = Field(default=0.01, ge=0, le=1)
    # How much steeper than this ground training's may be, and how much rougher, in legs.
    vary_uphill_deg: Annotated[float, Scope.TRAINING] = Field(default=2.6, ge=0, le=30)
    vary_downhill_deg: Annotated[float, Scope.TRAINING] = Field(default=3.2, ge=0, le=30)
    vary_roughness: Annotated[float, Scope.TRAINING] = Field(default=0.015, ge=0, le=0.1)
    stance_bins: Bins = 24
    swing_bins: Bins = 24
    stance_rate_bins: Bins = 24
    swing_rate_bins: Bins = 16

    @property
    def walker(self) -> Walker:
        """On the ground that these settings ask for."""
        tables = self.rig.model_dump()
        tables["ground"] |= self.model_dump(include={"slope_deg", "roughness_m"}, exclude_none=True)
        return Walker.checked(tables, "this ground")

    @model_validator(mode="after")
    def _suits_the_walker(self) -> Self:
        if self.walker.sensors.delay_s > self.period_s:
            raise ValueError("the walker's sensors.delay_s must be at most period_s")
        return self


class Walk(RobotTask[WalkOptions]):
    name = "walk"
    options_model = WalkOptions
    measures = MEASURES
    short_names: ClassVar[Mapping[str, str]] = {"push": "push_n_s"}
    validation = Trial(episodes=100, seconds=80.0)
    evaluation = Trial(episodes=200, seconds=170.0)  # Over 100 m, at 0.6 m/s.

    @cached_property
    def walker(self) -> Walker:
        return self.options.walker

    @property
    def spec(self) -> DeviceSpec:
        return walker_spec(self.walker, self.options.period_s)

    @property
    def actions(self) -> Floats:
        hip, ankle = self.walker.motors.hip_n_m, self.walker.motors.ankle_n_m
        return np.array([[hip, ankle], [hip, -ankle], [-hip, ankle], [-hip, -ankle]])

    @property
    def features(self) -> tuple[Feature, ...]:
        """The legs' angles and rates. The other sensors are for the rules."""
        return tuple(Feature(channel.name, channel.unit) for channel in self.spec.sensors[:4])

    def grid(self) -> Grid:
        options, time_scale = self.options, self.walker.body.time_scale
        axes = [
            np.linspace(*STANCE_RAD, options.stance_bins - 1),
            np.linspace(*SWING_RAD, options.swing_bins - 1),
            np.linspace(*STANCE_RATE_RAD_S, options.stance_rate_bins - 1) / time_scale,
            np.linspace(*SWING_RATE_RAD_S, options.swing_rate_bins - 1) / time_scale,
        ]
        check_table_size(math.prod(len(edges) + 1 for edges in axes), len(self.actions))
        return Grid.with_edges([*axes, *[()] * (len(self.sensors) - len(axes))])

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        """Pessimistic initial values keep the greedy gait away from what it has never tried.

        Without long traces, a failure is slow to reach its causes through fine tiles.
        """
        defaults = {
            "steps": 16_000_000,
            "discretizer": "tiles",
            "tilings": 16,
            "gamma": 0.98,
            "lambda": 0.8,
            "initial_value": -0.3,
            "alpha": "decay:0.3:0.002",
            "epsilon": "decay:0.15:0",
        }
        wider = {"tiles": self._wide_tiles(), "gamma": 0.99}
        return defaults if algo == "td-lambda" else defaults | wider

    def device_defaults(self, from_empty: bool) -> dict[str, Any]:
        """Wide tiles and a near horizon learn one gait on one ground from far fewer steps."""
        quick = {"tiles": self._wide_tiles(), "gamma": 0.95, "lambda": 0.5}
        return quick if from_empty else super().device_defaults(from_empty)

    def rules(self, step_margin: float = 1.0) -> KeepWalking:
        body = self.walker.body
        stalled_ticks = round(STALLED_S * body.time_scale / self.options.period_s)
        shortest_step_m, memory = step_margin * SHORTEST_STEP_M * body.leg_m, np.zeros(4)
        resting_rad_s = RESTING_RAD_S / body.time_scale
        return KeepWalking(shortest_step_m, stalled_ticks, resting_rad_s, cache_padded(memory))

    def simulator(self, generator: RandomGenerator) -> WalkerSimulator:
        return self._simulator(self._conditions(self._bodies(0.0)), generator)

    def trial(self, generator: RandomGenerator, seconds: float) -> Scenario:
        conditions = self._conditions(self._bodies(self.options.vary_body))
        return self.scenario(self._simulator(conditions, generator), seconds)

    def validating(self, generator: RandomGenerator, seconds: float) -> Scenario:
        """On all the ground of training, so that good tables still differ."""
        return self.scenario(self._simulator(self._on_any_ground(), generator), seconds)

    def training(self, generator: RandomGenerator) -> Environment:
        """Harder than a trial, so that the gait keeps clear of failure."""
        options, body = self.options, self.walker.body
        jostle_n_s = options.jostle * body.mass_kg * math.sqrt(GRAVITY_M_S2 * body.leg_m)
        conditions = self._on_any_ground()._replace(
            standstill_share=options.standstill_share,
            pushes=Pushes(max(jostle_n_s, options.push_n_s), JOSTLE_EVERY_S * body.time_scale),
        )
        seconds, rules = options.episode_steps * options.period_s, self.rules(options.step_margin)
        return self.environment(
            self.scenario(self._simulator(conditions, generator), seconds, rules)
        )

    def _wide_tiles(self) -> list[int]:
        return [max(2 * span.tiles // 3, 1) for span in self.spans() if span]

    def _simulator(self, conditions: Conditions, generator: RandomGenerator) -> WalkerSimulator:
        return WalkerSimulator.create(self.walker, self.period_s, conditions, generator)

    def _conditions(self, *ranges: tuple[Variant, Variant]) -> Conditions:
        options = self.options
        pushes = Pushes(options.push_n_s, options.push_every_s)
        return Conditions(np.array(ranges), float(options.start == "standstill"), pushes)

    def _bodies(self, spread: float) -> tuple[Variant, Variant]:
        """A leg's centre moves by that share of the way to its nearer end."""
        nominal = Variant.of(self.walker)
        to_an_end_m = min(nominal.leg_centre_m, self.walker.body.leg_m - nominal.leg_centre_m)
        least, most = (
            nominal._replace(
                hip_mass_kg=(1 + share) * nominal.hip_mass_kg,
                leg_mass_kg=(1 + share) * nominal.leg_mass_kg,
                leg_centre_m=nominal.leg_centre_m + share * to_an_end_m,
            )
            for share in (-spread, spread)
        )
        return least, most

    def _on_any_ground(self) -> Conditions:
        """A climb leaves the least room for error, so a third of episodes are smooth climbs."""
        options, (least, most) = self.options, self._bodies(self.options.vary_body)
        uphill_rad = math.radians(options.vary_uphill_deg)
        steepest = least._replace(slope_rad=least.slope_rad - uphill_rad)
        roughest = most._replace(
            slope_rad=most.slope_rad + math.radians(options.vary_downhill_deg),
            roughness_m=most.roughness_m + options.vary_roughness * self.walker.body.leg_m,
        )
        climbs = steepest, most._replace(slope_rad=most.slope_rad - uphill_rad / 2)
        return self._conditions((steepest, roughest), (steepest, roughest), climbs)

    def summarize(self, episodes: Episodes) -> Summary:
        """Speed, step length and cost are taken over all episodes together."""
        distance_m, footsteps, stepped_m, work_j = (episodes[name].sum() for name in MEASURES)
        weight_n = self.walker.body.mass_kg * GRAVITY_M_S2
        return {
            "success_rate": float(episodes["success"].mean()),
            "mean_steps": float(episodes["steps"].mean()),
            "median_distance_m": float(np.median(episodes["distance_m"])),
            "speed_m_s": float(distance_m / (episodes.steps * self.period_s)),
            "step_length_m": _ratio(stepped_m, footsteps),
            "cost_of_transport": _ratio(work_j, weight_n * distance_m),
        }


def _ratio(amount: float, per: float) -> float:
    return float(amount / per) if per > 0 else math.nan
