"""`swing-up`: from hanging to upright, and then hold, in learned stages.

*Swing* pumps the pole up, and the stages of `balance` follow it. Each gives way to one before it
when the pole gets away, which is how a knock is mended.
"""

import copy
import math
from typing import Annotated, Any, Self, TypeAlias

import numpy as np
from pydantic import Field

from rlrobot.devices.simulated import Plant
from rlrobot.kernels import Floats, cache_padded
from rlrobot.learning.discretizers import Discretizer, Grid, check_table_size
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment
from rlrobot.learning.tiles import Span
from rlrobot.randomness import RandomGenerator
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.balancing import TRACED, Catch, Hold, OddBins, Travel
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.pendulum.recovery import coolest_duty, duty_for_speed
from rlrobot.robots.pendulum.simulator import Starts
from rlrobot.robots.pendulum.stage import CartStage
from rlrobot.robots.pendulum.swing_rules import SWING_LIMIT_S, GetUpright, Swinging, SwingTrial
from rlrobot.robots.pendulum.task import CartOptions, CartTask, symmetric_edges
from rlrobot.robots.pendulum.upright import FALLEN_DEG, StayUpright
from rlrobot.settings import Scope
from rlrobot.tasks.environment import RobotScenario
from rlrobot.tasks.task import Summary, Task, Trial

HALF_SWINGS = 2.8  # To the top, if each reversal of the cart were perfectly timed.
FASTEST_SWAY = 2.8  # In pole frequencies. Falling from the top gives 2.
MAX_CRASH_RATE = 0.02
HANGING = State(0.0, 0.0, math.pi, 0.0)


def _swinging_duty(settings: dict[str, Any]) -> float:
    rig = settings["rig"]
    return duty_for_speed(rig, GRAVITY_M_S2 / rig.pole.frequency_rad_s / HALF_SWINGS)


def _holding_duty(settings: dict[str, Any]) -> float:
    return coolest_duty(settings["rig"], settings["period_s"], rests=True)


Bins: TypeAlias = Annotated[OddBins, Scope.POLICY]  # Of the grid that the swing ends as.


class SwingUpOptions(CartOptions):
    duty: Annotated[float, Scope.POLICY] = Field(default_factory=_swinging_duty, gt=0, le=1)
    hold_duty: Annotated[float, Scope.POLICY] = Field(default_factory=_holding_duty, gt=0, le=1)
    swing_ticks: Annotated[int, Scope.POLICY] = Field(default=3, ge=1, le=20)
    episode_s: Annotated[float, Scope.TRAINING] = Field(default=5.0, gt=0, le=1e6)
    crash_reward: Annotated[float, Scope.TRAINING] = Field(default=-70.0, ge=-1e6, le=0)
    catch_angle_deg: Annotated[float, Scope.POLICY] = Field(default=25.0, gt=0, le=60)
    position_bins: Bins = 7
    velocity_bins: Bins = 3
    angle_bins: Bins = 51
    sway_bins: Bins = 61


class SwingUp(CartTask[SwingUpOptions]):
    name = "swing-up"
    options_model = SwingUpOptions
    start = "hanging"
    measures = ("load", "swing_s")
    validation = Trial(episodes=200, seconds=15.0)

    later_stages: tuple[Stage, ...]

    def subtasks(self) -> tuple[Task[Any], ...]:
        options = self.options
        catch = Catch.serving(self, duty=options.duty, catch_angle_deg=options.catch_angle_deg)
        hold = Hold.serving(self, options.hold_duty)
        return catch, Travel.serving(hold, max(options.duty, options.hold_duty)), hold

    def building_on(self, stages: tuple[Stage, ...]) -> Self:
        task = copy.copy(self)
        task.later_stages = stages
        return task

    def stages(self, discretizer: Discretizer, weights: Floats) -> tuple[Stage, ...]:
        swing = self.on_grid(discretizer, weights)._replace(ticks=self.options.swing_ticks)
        return CartStage.of(swing), *self.later_stages

    def grid(self) -> Grid:
        options = self.options
        position, velocity, angle, sway = self.extents()
        bins = options.position_bins, options.velocity_bins, options.angle_bins, options.sway_bins
        check_table_size(math.prod(bins), len(self.actions))
        outermost = 0.7 * position, 0.5 * velocity, angle * (1 - 1 / options.angle_bins), sway
        axes = map(symmetric_edges, bins, outermost, (1.0, 1.0, 1.1, 1.3))
        return Grid.with_edges([*axes, [], []])

    def extents(self) -> list[float]:
        """How far position, velocity, angle and sway go, in the observer's units."""
        cart = self.rig.drive
        speed_m_s = max(cart.speed_m_s(self.options.duty), 0.01)
        most = cart.travel_m / 2, speed_m_s, math.pi, FASTEST_SWAY * self.rig.pole.frequency_rad_s
        return list(np.divide(most, self.units[:4]).tolist())

    def spans(self) -> list[Span | None]:
        tiled = zip(self.extents(), (4, 2, 18, 24), strict=True)
        return [*(Span(-high, high, tiles) for high, tiles in tiled), None, None]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        return {
            "steps": 2_000_000 if algo in TRACED else 5_000_000,
            "discretizer": "tiles",
            "tiles": (3, 2, 14, 18, 0, 0),
            "tilings": 8,
            "gamma": 0.98,
            "alpha": "decay:0.2:0.002",
            "epsilon": "decay:0.15:0",
            "lambda": 0.88,
            "initial_value": -15.0,  # Hopeful, or it keeps the first swing that works.
        }

    def rules(self) -> GetUpright:
        return GetUpright(self.rig.drive.end, self.period_s, cache_padded(np.zeros(2)))

    def ordinary_starts(self) -> Starts:
        """A poke or a tilt is for a pole that is up."""
        lifted = Starts.from_a_hand(self.rig)
        return lifted if self.is_disturbed else lifted._replace(centre=HANGING)

    def training(self, generator: RandomGenerator) -> Environment:
        """Starts of every energy, from hanging still to spinning over the top."""
        options = self.options
        spread = State(0.45 * self.rig.drive.travel_m, 0.0, math.pi, self.rig.pole.frequency_rad_s)
        randomization = self.randomization(options.vary_zero_deg)
        simulator = self.randomized_simulator(generator, randomization, Starts(spread))
        return self._swinging(self.scenario(simulator, options.episode_s))

    @property
    def device_trial(self) -> Trial:
        return Trial(episodes=10, seconds=SWING_LIMIT_S)

    def on_device(self, plant: Plant) -> Environment:
        return self._swinging(self.scenario(plant, SWING_LIMIT_S))

    def held_s(self, rules: GetUpright, seconds: float) -> float:
        return rules.standing_s()

    def _swinging(self, scenario: RobotScenario) -> Swinging:
        options, robot, catch = self.options, self.environment(scenario), self.later_stages[0]
        scratch = np.zeros(catch.discretizer.active, dtype=np.int64)
        return Swinging(robot, options.swing_ticks, catch, options.crash_reward, scratch)

    def trial(self, generator: RandomGenerator, seconds: float) -> RobotScenario:
        """A pole that is disturbed must be saved without a new swing."""
        trial, end = super().trial(generator, seconds), self.rig.drive.end
        if self.is_disturbed:
            return trial._replace(rules=StayUpright(end, math.radians(FALLEN_DEG)))
        return SwingTrial._make(trial)

    def summarize(self, episodes: Episodes) -> Summary:
        """Loads are those of each episode's second half, when the pole is held."""
        summary = super().summarize(episodes)
        if self.is_disturbed:
            return summary
        # A slow swing that runs into that half says nothing of how hot the hold is.
        held = episodes["load"][episodes["swing_s"] <= episodes["steps"] * self.period_s / 2]
        return summary | {
            "highest_motor_load": float(held.max()) if held.size else summary["highest_motor_load"],
            "median_swing_s": float(np.median(episodes["swing_s"])),
            "end_of_travel_rate": float(episodes["terminated"].mean()),
        }

    def rank(self, summary: Summary) -> tuple[float, ...]:
        """Time upright tells tables apart more finely than the rare failures do."""
        failures = 1 - summary["success_rate"] + 2 * summary.get("end_of_travel_rate", 0.0)
        return (summary["mean_reward"] * self.period_s - 30 * failures,)

    def objections(self, summary: Summary) -> list[str]:
        objections = super().objections(summary)
        if summary.get("end_of_travel_rate", 0.0) > MAX_CRASH_RATE:
            rate = summary["end_of_travel_rate"]
            objections.append(f"It reaches the end of travel in {rate:.1%} of episodes.")
        return objections
