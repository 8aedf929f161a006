"""`swing-up`: from hanging to upright, and then hold, in three learned stages.

*Swing* pumps the pole up. *Catch* is a balance table at the same high duty, which takes the pole
from far off upright. *Hold* is the cool table of `balance`. Each gives way to the one before it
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
from rlrobot.learning.tiles import Span, weights_on
from rlrobot.randomness import RandomGenerator
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.balance import Balance, BalanceOptions, OddBins, coolest_duty
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.pendulum.simulator import Starts
from rlrobot.robots.pendulum.stage import CartStage
from rlrobot.robots.pendulum.swing_rules import SWING_LIMIT_S, GetUpright, Swinging, SwingTrial
from rlrobot.robots.pendulum.task import CartOptions, CartTask, symmetric_edges
from rlrobot.settings import Scope
from rlrobot.tasks.environment import RobotScenario
from rlrobot.tasks.task import Summary, Trial

HALF_SWINGS = 3  # To the top, if each reversal of the cart were perfectly timed.
FASTEST_SWAY = 2.8  # In pole frequencies. Falling from the top gives 2.
MAX_CRASH_RATE = 0.02


def _swinging_duty(settings: dict[str, Any]) -> float:
    cart, pole = settings["rig"].cart, settings["rig"].pole
    speed_m_s = GRAVITY_M_S2 / pole.frequency_rad_s / HALF_SWINGS
    return min(round(float(speed_m_s * cart.drag_per_s / cart.gain_m_s2 + cart.dead_band), 2), 1.0)


Bins: TypeAlias = Annotated[OddBins, Scope.POLICY]  # Of the grid that the swing ends as.


class SwingUpOptions(CartOptions):
    duty: Annotated[float, Scope.POLICY] = Field(default_factory=_swinging_duty, gt=0, le=1)
    hold_duty: Annotated[float, Scope.POLICY] = Field(default_factory=coolest_duty, gt=0, le=1)
    swing_ticks: Annotated[int, Scope.POLICY] = Field(default=3, ge=1, le=20)
    episode_s: Annotated[float, Scope.TRAINING] = Field(default=5.0, gt=0, le=1e6)
    crash_reward: Annotated[float, Scope.TRAINING] = Field(default=-100.0, ge=-1e6, le=0)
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

    def subtasks(self) -> tuple[Balance, Balance]:
        """Catch and hold."""
        shared = {key: getattr(self.options, key) for key in CartOptions.model_fields}
        wide = {"start_spread": 1.0, "episode_s": 1.5, "position_bins": 9, "position_range": 0.7}
        wide |= {"velocity_bins": 7, "velocity_range": 0.75}
        catch, hold = (
            Balance(BalanceOptions.model_validate(shared | own))
            for own in (wide, {"duty": self.options.hold_duty})
        )
        return catch, hold

    def building_on(self, stages: tuple[Stage, ...]) -> Self:
        """Give the tables of catch and hold the regions in which they are in charge."""
        catch, hold = self.subtasks()
        cart, angle_rad = self.rig.cart, math.radians(self.options.catch_angle_deg)
        end_m, speed_m_s = cart.travel_m / 2, cart.speed_m_s(self.options.duty)
        # A catch that runs out of rail is given up while the cart can still turn back.
        turning_s = 0.35 / cart.drag_per_s + self.rig.link.delay_s + 2 * self.period_s
        room_m = max(end_m - speed_m_s * turning_s, 0.5 * end_m)
        calm_m_s = cart.speed_m_s(hold.options.duty)
        task = copy.copy(self)
        task.later_stages = (
            stages[0]._replace(
                enter=self._region(
                    min(0.6 * end_m, 0.8 * room_m), angle_rad, 0.8 * catch.recoverable_rad
                ),
                stay=self._region(room_m, 1.3 * angle_rad, 1.3 * catch.recoverable_rad),
            ),
            stages[1]._replace(
                enter=self._region(
                    0.6 * end_m, math.radians(3), 0.4 * hold.recoverable_rad, calm_m_s
                ),
                stay=self._region(0.8 * end_m, math.radians(12), hold.recoverable_rad),
            ),
        )
        return task

    def stages(self, discretizer: Discretizer, weights: Floats) -> tuple[Stage, ...]:
        """The swing as one grid. Left and right are alike, so each lends the other its values."""
        grid = self.grid()
        weights = weights_on(grid, discretizer, weights)
        weights = (weights + weights[::-1, ::-1]) / 2
        swing = Stage.everywhere(grid, weights, self.actions, self.options.swing_ticks)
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
        cart = self.rig.cart
        speed_m_s = max(cart.speed_m_s(self.options.duty), 0.01)
        most = cart.travel_m / 2, speed_m_s, math.pi, FASTEST_SWAY * self.rig.pole.frequency_rad_s
        return list(np.divide(most, self.observer().units(self.period_s)[:4]).tolist())

    def spans(self) -> list[Span | None]:
        tiled = zip(self.extents(), (4, 2, 18, 24), strict=True)
        return [*(Span(-high, high, tiles) for high, tiles in tiled), None, None]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        return {
            "steps": 6_000_000,
            "discretizer": "tiles",
            "tilings": 8,
            "alpha": "decay:0.2:0.002",
            "epsilon": "decay:0.15:0",
            "lambda": 0.88,
            "initial_value": -40.0,  # From 0, most of the run would go on unlearning optimism.
        }

    def rules(self) -> GetUpright:
        return GetUpright(self.rig.cart.travel_m / 2, self.period_s, cache_padded(np.zeros(2)))

    def ordinary_starts(self) -> Starts:
        spread = Starts.from_a_hand(self.rig).spread
        return Starts(spread, centre=State(0.0, 0.0, math.pi, 0.0))

    def training(self, generator: RandomGenerator) -> Environment:
        """Starts of every energy, from hanging still to spinning over the top."""
        options = self.options
        spread = State(0.45 * self.rig.cart.travel_m, 0.0, math.pi, self.rig.pole.frequency_rad_s)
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
        return SwingTrial._make(super().trial(generator, seconds))

    def summarize(self, episodes: Episodes) -> Summary:
        """Loads are those of each episode's second half, when the pole is held."""
        return super().summarize(episodes) | {
            "median_swing_s": float(np.median(episodes["swing_s"])),
            "end_of_travel_rate": float(episodes["terminated"].mean()),
        }

    def rank(self, summary: Summary) -> tuple[float, ...]:
        """Time upright tells tables apart more finely than the rare failures do."""
        failures = 1 - summary["success_rate"] + 2 * summary["end_of_travel_rate"]
        return (summary["mean_reward"] * self.period_s - 30 * failures,)

    def objections(self, summary: Summary) -> list[str]:
        objections = super().objections(summary)
        if summary["end_of_travel_rate"] > MAX_CRASH_RATE:
            rate = summary["end_of_travel_rate"]
            objections.append(f"It reaches the end of travel in {rate:.1%} of episodes.")
        return objections

    def _region(
        self, position_m: float, angle_rad: float, lean_rad: float, speed_m_s: float = math.inf
    ) -> Floats:
        """Bounds on the features. Whole numbers, so that a board compares them as the host does."""
        bounds = position_m, speed_m_s, angle_rad, math.inf, lean_rad, math.inf
        return np.asarray(np.floor(np.divide(bounds, self.observer().units(self.period_s))))
