"""The settings of a learner, and the parts that they describe."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from rlrobot.learning.eligibility import Eligibility
from rlrobot.learning.exploration import EpsilonGreedy, Exploration, Optimistic, Softmax
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.table import Table
from rlrobot.settings import Settings
from rlrobot.streams import Stream, Use

ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class LearnerSettings(Settings):
    """Each task has defaults of its own, which take the place of these."""

    algo: Annotated[str, ANY_CASE] = "td-lambda"
    steps: int = Field(default=1_000_000, ge=1, le=10**12)
    episodes: int | None = Field(default=None, ge=1, le=10**12)  # Whichever runs out first.
    seed: int = Field(default=0, ge=0, lt=2**63)
    discretizer: Annotated[Literal["grid", "tiles"], ANY_CASE] = "grid"
    tilings: int = Field(default=16, ge=1, le=256)
    tiles: tuple[Annotated[int, Field(ge=0, le=10**6)], ...] | None = None  # One for each feature.
    gamma: float = Field(default=0.99, ge=0, le=1)
    alpha: float | str = 0.1
    initial_value: float = 0.0
    lambda_: float = Field(default=0.8, ge=0, le=1, alias="lambda")
    traces: Annotated[Literal["replacing", "accumulating"], ANY_CASE] = "replacing"
    exploration: Annotated[
        Literal["epsilon-greedy", "greedy", "1/t", "softmax", "optimistic"], ANY_CASE
    ] = "epsilon-greedy"
    epsilon: float | str = 0.1
    temperature: float | str = "decay:0.05:0"
    r_plus: float = 0.0
    n_e: int = Field(default=5, ge=0)
    actor_lambda: float = Field(default=0.95, ge=0, le=1)
    backups: int = Field(default=8, ge=0, le=100_000)  # States planned on at each step.
    prior: float = Field(default=1.0, gt=0, le=1e9)  # The count of an outcome not yet seen.

    @field_validator("alpha", "epsilon", "temperature")
    @classmethod
    def _is_a_schedule(cls, text: float | str, info: Any) -> float | str:
        schedule = Schedule.parse(text, run_steps=1)
        if info.field_name != "temperature" and max(schedule.start, schedule.end) > 1:
            raise ValueError("should not go above 1")
        return text

    @model_validator(mode="after")
    def _has_bounded_values(self) -> Self:
        if max(abs(self.initial_value), abs(self.r_plus)) > 1e12:
            raise ValueError("initial_value and r_plus should lie within 1e12 of 0")
        return self


class Parts(NamedTuple):
    """Makes the parts of one learner."""

    settings: LearnerSettings
    cells: int
    actions: int

    def table(self) -> Table:
        return Table.filled(self.cells, self.actions, self.settings.initial_value)

    def schedule(self, text: float | str) -> Schedule:
        return Schedule.parse(text, self.settings.steps)

    def stream(self) -> Stream:
        return Stream.seeded(self.settings.seed, Use.LEARNER)

    def second_stream(self) -> Stream:
        """For a learner that draws numbers of its own, apart from its exploration's."""
        return Stream.seeded(self.stream().word(), Use.LEARNER)

    def exploration(self) -> Exploration:
        settings = self.settings
        match settings.exploration:
            case "epsilon-greedy":
                return EpsilonGreedy(self.schedule(settings.epsilon), self.stream())
            case "greedy":
                return EpsilonGreedy(self.schedule(0.0), self.stream())
            case "1/t":
                return EpsilonGreedy(self.schedule("1/t:1"), self.stream())
            case "softmax":
                return Softmax(self.schedule(settings.temperature), self.stream())
            case "optimistic":
                return Optimistic(settings.r_plus, float(settings.n_e), self.stream())

    def eligibility(self, lambda_: float | None = None) -> Eligibility:
        settings = self.settings
        decay = settings.gamma * (settings.lambda_ if lambda_ is None else lambda_)
        accumulating = settings.traces == "accumulating"
        return Eligibility.create(self.cells, self.actions, decay, accumulating)
