"""`walk`: keep a two-legged walker going. Nothing rewards progress: stopping is a failure.

Times, lengths and rates are given for legs of 1 m, and scaled to the walker.
"""

import math
import os
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field

from rlrobot.devices.protocol import DeviceSpec
from rlrobot.kernels import Floats, Numbers, cache_padded, kernel
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.settings import ANY_CASE
from rlrobot.randomness import RandomGenerator
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.walker.parameters import Slope, Walker, load_walker
from rlrobot.robots.walker.simulator import MEASURES, Pushes, WalkerSimulator, walker_spec
from rlrobot.settings import Scope, Settings
from rlrobot.tasks.task import Feature, RobotTask, Summary, Trial

PERIOD_S = 0.1
FALLEN_STANCE_RAD = 0.6
FALLEN_SWING_RAD = 1.2
STALLED_S = 2.0
SHORTEST_STEP_M = 0.3
JOSTLE_EVERY_S = 1.0
# The outermost bin edges.
STANCE_RAD, SWING_RAD = (-0.35, 0.35), (-0.55, 0.45)
STANCE_RATE_RAD_S, SWING_RATE_RAD_S = (0.0, 1.8), (-3.0, 2.0)

FOOT_M, STEPS, TICKS_SINCE_STRIKE, FREE_STEPS = range(4)


class KeepWalking(NamedTuple):
    """-1 for a fall, a slip, a shuffle or a stall, and otherwise 0."""

    shortest_step_m: float
    stalled_ticks: int
    memory: Floats

    @kernel
    def begin(self, sensors: Numbers) -> None:
        _, _, stance_rate, _, foot_m, steps, _ = sensors
        memory = self.memory
        memory[FOOT_M], memory[STEPS], memory[TICKS_SINCE_STRIKE] = foot_m, steps, 0.0
        # From a standstill, the first step may be short.
        memory[FREE_STEPS] = steps + (1.0 if stance_rate == 0.0 else 0.0)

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
    slope_deg: Slope | None = None  # In the place of the walker file's.
    push_n_s: float = Field(default=0.0, ge=0, le=1e4)
    push_every_s: float = Field(default=5.0, gt=0, le=1e6)
    start: Annotated[Literal["walking", "standstill"], ANY_CASE] = "walking"
    episode_steps: Annotated[int, Scope.TRAINING] = Field(default=50, ge=1, le=10**7)
    standstill_share: Annotated[float, Scope.TRAINING] = Field(default=0.3, ge=0, le=1)
    # Multiplies the shortest step.
    step_margin: Annotated[float, Scope.TRAINING] = Field(default=1.25, ge=1, le=3)
    # Pushes, as a share of mass sqrt(g leg).
    jostle: Annotated[float, Scope.TRAINING] = Field(default=0.08, ge=0, le=1)
    stance_bins: Bins = 16
    swing_bins: Bins = 16
    stance_rate_bins: Bins = 16
    swing_rate_bins: Bins = 16


class Walk(RobotTask[WalkOptions]):
    name = "walk"
    options_model = WalkOptions
    measures = MEASURES
    validation = Trial(episodes=40, seconds=80.0)
    evaluation = Trial(episodes=200, seconds=170.0)  # Over 100 m, at 0.6 m/s.

    @property
    def walker(self) -> Walker:
        """On the slope that the options ask for."""
        walker, slope_deg = self.options.rig, self.options.slope_deg
        if slope_deg is None:
            return walker
        ground = walker.ground.model_copy(update={"slope_deg": slope_deg})
        return walker.model_copy(update={"ground": ground})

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
        """Pessimistic initial values keep the greedy gait away from what it has never tried."""
        return {
            "steps": 1_500_000 if algo == "td-lambda" else 2_500_000,
            "discretizer": "tiles",
            "tilings": 8,
            "gamma": 0.95,
            "lambda": 0.5,
            "initial_value": -0.3,
            "alpha": "decay:0.3:0.002",
            "epsilon": "decay:0.15:0",
        }

    def rules(self, step_margin: float = 1.0) -> KeepWalking:
        body = self.walker.body
        stalled_ticks = round(STALLED_S * body.time_scale / self.options.period_s)
        return KeepWalking(
            step_margin * SHORTEST_STEP_M * body.leg_m, stalled_ticks, cache_padded(np.zeros(4))
        )

    def simulator(self, generator: RandomGenerator) -> WalkerSimulator:
        options = self.options
        pushes = Pushes(options.push_n_s, options.push_every_s)
        standstill_share = float(options.start == "standstill")
        return WalkerSimulator.create(
            self.walker, options.period_s, standstill_share, pushes, generator
        )

    def training(self, generator: RandomGenerator) -> Environment:
        """Harder than a trial, so that the gait keeps clear of failure."""
        options, body = self.options, self.walker.body
        jostle_n_s = options.jostle * body.mass_kg * math.sqrt(GRAVITY_M_S2 * body.leg_m)
        pushes = Pushes(max(jostle_n_s, options.push_n_s), JOSTLE_EVERY_S * body.time_scale)
        simulator = WalkerSimulator.create(
            self.walker, options.period_s, options.standstill_share, pushes, generator
        )
        seconds, rules = options.episode_steps * options.period_s, self.rules(options.step_margin)
        return self.environment(self.scenario(simulator, seconds, rules))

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
