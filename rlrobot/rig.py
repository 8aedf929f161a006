"""A rig: the parameters of one cart, its pole and its link, in SI units."""

from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, model_validator

from rlrobot.paths import SIM, PathLike
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.build import AnyCase, Board, Build
from rlrobot.robots.pendulum.parts import SENSORS, SensorName
from rlrobot.settings import Settings, find_toml, read_toml

SWITCH_BEYOND_TRAVEL_M = 0.03
BUMPER_BEYOND_TRAVEL_M = 0.05
GUESSES = SIM / "start.toml"

Spread: TypeAlias = Annotated[float, Field(ge=0)]


class Cart(Settings):
    drag_per_s: float = Field(gt=0, le=500)
    gain_m_s2: float = Field(gt=0, le=1000)
    friction_m_s2: float = Field(ge=0)
    bias_m_s2: float = 0.0
    travel_m: float = Field(ge=0.05, le=10)
    counts_per_m: float = Field(ge=100, le=1_000_000)
    max_load: float | None = Field(default=None, gt=0, le=1)

    @model_validator(mode="after")
    def _can_move(self) -> Self:
        if self.friction_m_s2 + abs(self.bias_m_s2) >= self.gain_m_s2:
            raise ValueError(
                "friction_m_s2 and bias_m_s2 outweigh gain_m_s2, so the cart cannot move both ways"
            )
        return self

    @property
    def dead_band(self) -> float:
        """The duty below which the cart sticks."""
        return self.friction_m_s2 / self.gain_m_s2

    def speed_m_s(self, duty: float) -> float:
        """The speed at which the cart settles under `duty`, bias aside."""
        return max(self.gain_m_s2 * abs(duty) - self.friction_m_s2, 0.0) / self.drag_per_s


def _fixed_counts(pole: dict[str, Any]) -> int | None:
    name = str(pole.get("sensor")).strip().lower()
    return next((each.counts_per_rev for key, each in SENSORS.items() if key == name), None)


class Pole(Settings):
    frequency_rad_s: float = Field(ge=0.5, le=30)
    damping_per_s: float = Field(ge=0, le=20)
    friction_deg: float = Field(default=0.0, ge=0, le=20)  # how far from plumb the pivot holds it
    coupling_m: float = Field(ge=0)
    counts_per_rev: int = Field(ge=100, le=65_536)
    sensor: Annotated[SensorName, AnyCase] = Field(
        default="quadrature", exclude_if=lambda sensor: sensor == "quadrature"
    )

    @model_validator(mode="before")
    @classmethod
    def _counts_of_its_sensor(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not (counts := _fixed_counts(table)):
            return table
        if table.get("counts_per_rev", counts) != counts:
            raise ValueError(f"this sensor gives {counts} counts a turn: leave counts_per_rev out")
        return table | {"counts_per_rev": counts}

    @model_validator(mode="after")
    def _has_a_cart(self) -> Self:
        if self.coupling_m >= 0.7 * self.length_m:
            raise ValueError(
                f"coupling_m must be under {0.7 * self.length_m:.3f} at this frequency_rad_s, "
                "or the cart has next to no mass of its own"
            )
        return self

    @property
    def length_m(self) -> float:
        """The length of the simple pendulum that swings like this pole."""
        return GRAVITY_M_S2 / self.frequency_rad_s**2


class Link(Settings):
    delay_s: float = Field(ge=0, le=0.1)


class Uncertainty(Settings):
    """How far the truth may lie from each parameter, either way, in its own unit."""

    drag_per_s: Spread = 0.0
    gain_m_s2: Spread = 0.0
    friction_m_s2: Spread = 0.0
    bias_m_s2: Spread = 0.0
    frequency_rad_s: Spread = 0.0
    damping_per_s: Spread = 0.0
    friction_deg: Spread = 0.0
    coupling_m: Spread = 0.0
    delay_s: Spread = 0.0


class Rig(Settings):
    name: str = Field(default="unnamed", max_length=200)
    cart: Cart
    pole: Pole
    link: Link
    uncertainty: Uncertainty = Field(default_factory=Uncertainty)
    # With none, the rig says nothing of its wiring, and the host goes by the board's word.
    board: Board | None = Field(default=None, exclude_if=lambda board: board is None)

    @property
    def build(self) -> Build:
        """With no [board], that of the reference."""
        return self.built_on(self.board or Board())

    def built_on(self, board: Board) -> Build:
        return Build.checked({"board": board, "sensor": self.pole.sensor}, f"the rig '{self.name}'")

    @classmethod
    def key_names(cls) -> list[str]:
        return [*super().key_names(), *(f"board.{key}" for key in Board.key_names())]

    @model_validator(mode="after")
    def _can_be_wired(self) -> Self:
        if self.board:
            self.built_on(self.board)
        return self

    @model_validator(mode="after")
    def _is_known_at_all(self) -> Self:
        most = {
            "drag_per_s": self.cart.drag_per_s,
            "gain_m_s2": self.cart.gain_m_s2,
            "friction_m_s2": self.cart.gain_m_s2,
            "bias_m_s2": self.cart.gain_m_s2,
            "frequency_rad_s": self.pole.frequency_rad_s,
            "damping_per_s": 20.0,
            "friction_deg": 20.0,
            "coupling_m": self.pole.length_m,
            "delay_s": 0.1,
        }
        for name, spread in self.uncertainty:
            if spread >= most[name]:
                raise ValueError(f"uncertainty.{name} must be under {most[name]:.4g}")
        return self


RigLike: TypeAlias = Rig | PathLike


def load_rig(rig: RigLike = "reference") -> Rig:
    """The rig with this bundled name, or in this file."""
    if isinstance(rig, Rig):
        return rig
    path = find_toml(rig, "rigs", "rig")
    return Rig.checked({"name": path.stem} | read_toml(path), f"the rig file {path}")


def load_parts(parts: RigLike | None) -> Rig:
    """As `load_rig`, but what has yet to be measured may be left out, and is then a guess."""
    if isinstance(parts, Rig):
        return parts
    path = find_toml(parts or "reference", "rigs", "rig")
    tables = read_toml(path)
    for title, guesses in read_toml(GUESSES).items():
        if isinstance(given := tables.get(title, {}), dict):
            if _fixed_counts(given):
                guesses.pop("counts_per_rev", None)
            tables[title] = guesses | given
    return Rig.checked({"name": path.stem} | tables, f"the parts file {path}")


def guessed(parts: RigLike | None) -> set[str]:
    """The parameters that `load_parts` has to guess."""
    if isinstance(parts, Rig):
        return set()
    tables = read_toml(find_toml(parts, "rigs", "rig")) if parts else {}
    tables = {title: tables.get(title, {}) for title in ("cart", "pole", "link")}
    guesses = read_toml(GUESSES)
    missing = {key for title, given in tables.items() for key in guesses[title] if key not in given}
    return missing - ({"counts_per_rev"} if _fixed_counts(tables["pole"]) else set())
