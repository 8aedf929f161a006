"""`classic`: Gymnasium's CartPole-v1, on the 162 boxes of Barto, Sutton and Anderson."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from rlrobot.devices.protocol import DeviceSpec
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.protocol import Environment
from rlrobot.learning.tiles import Span
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.upright import StayUpright
from rlrobot.robots.textbook_cart.simulator import CLASSIC_SPEC, ClassicSimulator
from rlrobot.settings import Scope, Settings
from rlrobot.tasks.task import Feature, RobotTask, Trial

END_M = 2.4
# Sutton's pole.c in our terms. Its traces decay by 0.8 and 0.9 and grow by 0.2 and 0.05 a visit,
# for rates of 0.5 and 1000: steps of 0.1 and 50, which is 0.1 at a temperature of 0.002.
POLE_C = {
    "gamma": 0.95,
    "alpha": 0.1,
    "lambda": 0.8 / 0.95,
    "actor_lambda": 0.9 / 0.95,
    "traces": "accumulating",
    "exploration": "softmax",
    "temperature": 0.002,
}

Edges: TypeAlias = Annotated[tuple[float, ...], Field(max_length=1000), Scope.BINS]


class ClassicOptions(Settings):
    episode_s: Annotated[float, Scope.TRAINING] = Field(default=10.0, gt=0, le=1e6)
    position_edges_m: Edges = (-0.8, 0.8)
    velocity_edges_m_s: Edges = (-0.5, 0.5)
    angle_edges_deg: Edges = (-6.0, -1.0, 0.0, 1.0, 6.0)
    rate_edges_deg_s: Edges = (-50.0, 50.0)


class Classic(RobotTask[ClassicOptions]):
    name = "classic"
    options_model = ClassicOptions
    draws_only_starts = True
    validation = Trial(episodes=50, seconds=10.0)
    evaluation = Trial(episodes=500, seconds=10.0)

    @property
    def spec(self) -> DeviceSpec:
        return CLASSIC_SPEC

    @property
    def actions(self) -> Floats:
        return np.array([[-1.0], [1.0]])

    @property
    def features(self) -> tuple[Feature, ...]:
        return (
            Feature("position", "m"),
            Feature("velocity", "m/s"),
            Feature("angle", "rad"),
            Feature("rate", "rad/s"),
        )

    def grid(self) -> Grid:
        options = self.options
        angles = np.radians(options.angle_edges_deg), np.radians(options.rate_edges_deg_s)
        return Grid.with_edges([options.position_edges_m, options.velocity_edges_m_s, *angles])

    def spans(self) -> list[Span]:
        return [Span(-END_M, END_M, 2), Span(-2, 2, 2), Span(-0.21, 0.21, 3), Span(-2, 2, 3)]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        if algo == "actor-critic":
            return {"steps": 5_000_000} | POLE_C
        return {"steps": 5_000_000, "alpha": "decay:0.2:0.002", "epsilon": "decay:0.1:0"}

    def rules(self) -> StayUpright:
        return StayUpright(END_M)

    def simulator(self, generator: RandomGenerator) -> ClassicSimulator:
        return ClassicSimulator.create(generator)

    def training(self, generator: RandomGenerator) -> Environment:
        return self.environment(self.trial(generator, self.options.episode_s))
