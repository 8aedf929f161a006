"""A rig: the parameters of one cart, its pole and its link, in SI units."""

from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from rlrobot.paths import PathLike
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.settings import Settings, find_toml, read_toml

SWITCH_BEYOND_TRAVEL_M = 0.03
BUMPER_BEYOND_TRAVEL_M = 0.05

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


class Pole(Settings):
    frequency_rad_s: float = Field(ge=0.5, le=30)
    damping_per_s: float = Field(ge=0, le=20)
    friction_deg: float = Field(default=0.0, ge=0, le=20)  # how far from plumb the pivot holds it
    coupling_m: float = Field(ge=0)
    counts_per_rev: int = Field(ge=100, le=65_536)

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
