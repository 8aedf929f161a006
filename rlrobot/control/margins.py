"""How far each of a robot's parameters may lie from its rig before a controller fails."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from pydantic import computed_field

from rlrobot.results import Result, Unprinted
from rlrobot.robot import Sensitivity
from rlrobot.tasks.task import FIT_SUCCESS_RATE

POINTS_AT_AN_EDGE = 4
RECOVERY_RATE = 0.9
BISECTIONS = 8


class Margin(Result):
    parameter: Unprinted[Sensitivity]
    nominal: float
    values: list[float]  # Ascending.
    success_rates: list[float]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def holds(self) -> tuple[float, float] | None:
        """The unbroken range about the nominal value in which the controller is fit to deploy."""
        rates = zip(self.values, self.success_rates, strict=True)
        failing = [value for value, rate in rates if rate < FIT_SUCCESS_RATE]
        if self.nominal in failing:
            return None
        below = max((value for value in failing if value < self.nominal), default=-np.inf)
        above = min((value for value in failing if value > self.nominal), default=np.inf)
        held = [value for value in self.values if below < value < above]
        return held[0], held[-1]

    def __str__(self) -> str:
        _, label, unit, scale, *_ = self.parameter
        nominal = f"(the rig has {self.nominal * scale:.3g} {unit})"
        if not self.holds:
            return f"{label}: no margin {nominal}"
        low, high = self.holds
        further = " or more" if high == self.values[-1] else ""
        return f"{label}: {low * scale:.3g} to {high * scale:.3g} {unit}{further} {nominal}"


class Limit(Result):
    """The largest disturbance from which a controller recovers 9 times in 10, and LQR's."""

    limit: float
    lqr: float | None

    def __str__(self) -> str:
        return f"{self.limit:.3g}" + (f" (LQR: {self.lqr:.3g})" if self.lqr is not None else "")


def limit_of(success_at: Callable[[float], float], most: float) -> float:
    low, high = 0.0, most
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if success_at(middle) >= RECOVERY_RATE else (low, middle)
    return low


def margin_of(
    parameter: Sensitivity, success_under: Callable[[Mapping[str, Any]], float], threads: bool
) -> Margin:
    """Compiled trials release the GIL, and so can run on `threads`."""
    with ThreadPoolExecutor(os.cpu_count() if threads else 1) as pool:

        def rates_at(values: Iterable[float]) -> dict[float, float]:
            possible = {float(v): each for v in values if (each := parameter.conditions(v))}
            return dict(zip(possible, pool.map(success_under, possible.values()), strict=True))

        nominal, coarse = parameter.nominal, parameter.values
        rates = rates_at(sorted([nominal, *coarse[~np.isclose(coarse, nominal)]]))
        rates |= rates_at(_around_edges(rates))
    values = sorted(rates)
    found = [rates[value] for value in values]
    return Margin(parameter=parameter, nominal=nominal, values=values, success_rates=found)


def _around_edges(rates: dict[float, float]) -> list[float]:
    """More values, between neighbours of which one holds and the other does not."""
    return [
        value
        for low, high in pairwise(rates)
        if (rates[low] < FIT_SUCCESS_RATE) != (rates[high] < FIT_SUCCESS_RATE)
        for value in np.linspace(low, high, POINTS_AT_AN_EDGE + 2)[1:-1]
    ]
