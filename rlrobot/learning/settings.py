"""The settings that all learners have, and the parts that they describe."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from rlrobot.learning.exploration import (
    EpsilonGreedy,
    Exploration,
    Optimistic,
    Rest,
    Resting,
    Softmax,
)
from rlrobot.learning.schedules import Schedule
from rlrobot.learning.table import Table
from rlrobot.randomness import RandomGenerator, Use
from rlrobot.settings import Settings

DEFAULT_ALGO = "td-lambda"


def _is_a_schedule(text: float | str) -> float | str:
    Schedule.parse(text, run_steps=1)
    return text


def _stays_within_one(text: float | str) -> float | str:
    schedule = Schedule.parse(text, run_steps=1)
    if max(schedule.start, schedule.end) > 1:
        raise ValueError("should not go above 1")
    return text


ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Scheduled = Annotated[float | str, AfterValidator(_is_a_schedule)]
ScheduledShare = Annotated[float | str, AfterValidator(_stays_within_one)]


class LearnerSettings(Settings):
    """A learner adds its own in a subclass. A task's defaults take the place of these."""

    # Settings that apply only while another has a certain value.
    needs: ClassVar[dict[str, tuple[str, str]]] = {
        "tilings": ("discretizer", "tiles"),
        "tiles": ("discretizer", "tiles"),
        "epsilon": ("exploration", "epsilon-greedy"),
        "temperature": ("exploration", "softmax"),
        "r_plus": ("exploration", "optimistic"),
        "n_e": ("exploration", "optimistic"),
    }

    algo: Annotated[str, ANY_CASE] = DEFAULT_ALGO
    steps: int = Field(default=1_000_000, ge=1, le=10**12)
    episodes: int | None = Field(default=None, ge=1, le=10**12)  # Whichever runs out first.
    seed: int = Field(default=0, ge=0, lt=2**63)
    discretizer: Annotated[Literal["grid", "tiles"], ANY_CASE] = "grid"
    tilings: int = Field(default=16, ge=1, le=256)
    tiles: tuple[Annotated[int, Field(ge=0, le=10**6)], ...] | None = None  # One for each feature.
    gamma: float = Field(default=0.99, ge=0, le=1)
    initial_value: float = 0.0
    exploration: Annotated[
        Literal["epsilon-greedy", "greedy", "1/t", "softmax", "optimistic"], ANY_CASE
    ] = "epsilon-greedy"
    epsilon: ScheduledShare = 0.1
    temperature: Scheduled = "decay:0.05:0"
    r_plus: float = 0.0
    n_e: int = Field(default=5, ge=0)

    @classmethod
    def implied_by(cls, keys: Collection[str]) -> dict[str, str]:
        """The values that these settings plainly ask for, as `temperature` asks for softmax."""
        # A number of tilings alone does not say that a grid is to be given up.
        needed = {cls.needs[key] for key in keys if key in cls.needs and key != "tilings"}
        switches = [switch for switch, _ in needed]
        return {switch: value for switch, value in needed if switches.count(switch) == 1}

    def idle(self) -> dict[str, str]:
        """The settings that have no effect beside the others, each with the reason."""
        return {
            key: f"it needs {switch} = {value}, not {getattr(self, switch)}"
            for key, (switch, value) in self.needs.items()
            if getattr(self, switch) != value
        }

    @model_serializer(mode="wrap")
    def _those_that_apply(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        idle = self.idle()
        return {key: value for key, value in dump(self).items() if key not in idle}

    @model_validator(mode="after")
    def _has_bounded_values(self) -> Self:
        if max(abs(self.initial_value), abs(self.r_plus)) > 1e12:
            raise ValueError("initial_value and r_plus should lie within 1e12 of 0")
        return self


OwnSettings = TypeVar("OwnSettings", bound=LearnerSettings, covariant=True)


@dataclass(frozen=True)
class Parts(Generic[OwnSettings]):
    """Makes the parts of one learner."""

    settings: OwnSettings
    cells: int
    actions: int
    rest: Rest | None = None

    def table(self) -> Table:
        return Table.filled(self.cells, self.actions, self.settings.initial_value)

    def schedule(self, text: float | str) -> Schedule:
        return Schedule.parse(text, self.settings.steps)

    def generator(self) -> RandomGenerator:
        return RandomGenerator.seeded(self.settings.seed, Use.LEARNER)

    def second_generator(self) -> RandomGenerator:
        """For a learner that draws numbers of its own, apart from its exploration's."""
        return RandomGenerator.seeded(self.generator().word(), Use.LEARNER)

    def exploration(self) -> Exploration:
        return Resting(self._exploration(), self.rest) if self.rest else self._exploration()

    def _exploration(self) -> Exploration:
        settings = self.settings
        match settings.exploration:
            case "epsilon-greedy":
                return EpsilonGreedy(self.schedule(settings.epsilon), self.generator())
            case "greedy":
                return EpsilonGreedy(self.schedule(0.0), self.generator())
            case "1/t":
                return EpsilonGreedy(self.schedule("1/t:1"), self.generator())
            case "softmax":
                return Softmax(self.schedule(settings.temperature), self.generator())
            case "optimistic":
                return Optimistic(settings.r_plus, float(settings.n_e), self.generator())
