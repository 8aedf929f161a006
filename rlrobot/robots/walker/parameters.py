"""A walker: the parameters of one two-legged robot and its ground, in SI units."""

import math
from typing import Annotated, Self, TypeAlias

from pydantic import Field, model_validator

from rlrobot.errors import BadInput
from rlrobot.paths import PathLike
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.settings import Settings, find_toml, read_toml

Mass: TypeAlias = Annotated[float, Field(ge=0.001, le=1000)]
Slope: TypeAlias = Annotated[float, Field(ge=-30, le=30)]
Roughness: TypeAlias = Annotated[
    float, Field(ge=0)
]  # How far a footfall is above or below the last.


class Body(Settings):
    hip_mass_kg: Mass
    leg_mass_kg: Mass
    leg_m: float = Field(ge=0.02, le=10)
    leg_centre_m: float = Field(gt=0)

    @model_validator(mode="after")
    def _is_in_proportion(self) -> Self:
        if not 0.05 * self.leg_m <= self.leg_centre_m <= 0.95 * self.leg_m:
            raise ValueError("leg_centre_m must lie on the leg, between 5% and 95% of leg_m")
        if self.hip_mass_kg < 0.01 * self.leg_mass_kg:
            raise ValueError("hip_mass_kg must be at least a hundredth of leg_mass_kg")
        return self

    @property
    def mass_kg(self) -> float:
        return self.hip_mass_kg + 2 * self.leg_mass_kg

    @property
    def time_scale(self) -> float:
        """How many times as long everything takes as with legs of 1 m."""
        return math.sqrt(self.leg_m)


class Foot(Settings):
    heel_m: float = Field(ge=0)
    toe_m: float = Field(ge=0)


class Motors(Settings):
    hip_n_m: float = Field(ge=0)
    ankle_n_m: float = Field(ge=0)


class Ground(Settings):
    friction: float = Field(gt=0, le=10)
    slope_deg: Slope = 0.0
    roughness_m: Roughness = 0.0


class Sensors(Settings):
    """Those of a file that names none are exact and instant."""

    counts_per_rev: int | None = Field(default=None, ge=100, le=2**24)
    noise_rad: float = Field(default=0.0, ge=0, le=0.1)  # At most, either way.
    delay_s: float = Field(default=0.0, ge=0, le=1)


class Walker(Settings):
    name: str = Field(default="unnamed", max_length=200)
    body: Body
    foot: Foot
    motors: Motors
    ground: Ground
    sensors: Sensors = Field(default_factory=Sensors)

    @model_validator(mode="after")
    def _has_parts_that_fit(self) -> Self:
        body = self.body
        if self.foot.heel_m + self.foot.toe_m > body.leg_m / 2:
            raise ValueError("the foot, heel_m and toe_m together, is over half of leg_m")
        if self.ground.roughness_m > body.leg_m / 10:
            raise ValueError("roughness_m is in metres, and at most a tenth of leg_m")
        most = {
            "hip_n_m": 10 * body.leg_mass_kg * GRAVITY_M_S2 * body.leg_centre_m,
            "ankle_n_m": body.mass_kg * GRAVITY_M_S2 * body.leg_m,
        }
        for name, torque in self.motors:
            if torque > most[name]:
                raise ValueError(
                    f"motors.{name} must be under {most[name]:.4g}, or it throws this body about"
                )
        return self


def load_walker(walker: Walker | PathLike = "compass") -> Walker:
    """The walker with this bundled name, or in this file."""
    if isinstance(walker, Walker):
        return walker
    path = find_toml(walker, "walkers", "walker")
    tables = read_toml(path)
    if "cart" in tables:
        raise BadInput(f"{path} describes a cart, and this needs a walker, such as 'compass'.")
    return Walker.checked({"name": path.stem} | tables, f"the walker file {path}")
