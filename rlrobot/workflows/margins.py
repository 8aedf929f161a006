"""`eval --margins`: how far a cart may differ from its rig before a policy fails on it."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.paths import PathLike, check_writable
from rlrobot.rig import Rig, RigLike
from rlrobot.robots.pendulum.task import CartTask
from rlrobot.tasks.task import FIT_SUCCESS_RATE
from rlrobot.workflows.evaluate import Evaluation, evaluate
from rlrobot.training.experiment import given_settings
from rlrobot.monitor import Monitor
from rlrobot.workflows.show import PICTURES, identity_of

EPISODES = 100  # At each point.
POINTS = 13
POINTS_AT_AN_EDGE = 4
EXACT = {"vary_motor": 0.0, "vary_frequency": 0.0, "vary_delay_s": 0.0}


class Figure(NamedTuple):
    """A figure of a rig file. Multiplied by `scale`, it is in `unit`."""

    table: str
    key: str
    label: str
    unit: str
    scale: float = 1.0

    def of(self, rig: Rig) -> float:
        return float(getattr(getattr(rig, self.table), self.key))

    def set_in(self, rig: Rig, value: float) -> Rig | None:
        """The rig with this value and no uncertainty, or None if there can be no such rig."""
        tables = rig.model_dump(exclude={"uncertainty"})
        tables[self.table][self.key] = value
        try:
            return Rig.checked(tables, rig.name)
        except BadInput:
            return None


DELAY = Figure("link", "delay_s", "delay", "ms", 1000.0)
GAIN = Figure("cart", "gain_m_s2", "motor gain", "m/s^2")
FRICTION = Figure("cart", "friction_m_s2", "friction", "m/s^2")
FREQUENCY = Figure("pole", "frequency_rad_s", "pole frequency", "rad/s")


@dataclass(frozen=True)
class Margin:
    figure: Figure
    nominal: float
    success_rates: dict[float, float]  # By the figure's value, ascending.

    @property
    def holds(self) -> tuple[float, float] | None:
        """The unbroken range about the nominal value in which the policy is fit to deploy."""
        rates = self.success_rates
        if rates[self.nominal] < FIT_SUCCESS_RATE:
            return None
        failing = [value for value, rate in rates.items() if rate < FIT_SUCCESS_RATE]
        below = max((value for value in failing if value < self.nominal), default=-np.inf)
        above = min((value for value in failing if value > self.nominal), default=np.inf)
        held = [value for value in rates if below < value < above]
        return held[0], held[-1]

    def __str__(self) -> str:
        _, _, label, unit, scale = self.figure
        nominal = f"(the rig has {self.nominal * scale:.3g} {unit})"
        if not self.holds:
            return f"{label}: no margin {nominal}"
        low, high = self.holds
        further = " or more" if high == max(self.success_rates) else ""
        return f"{label}: {low * scale:.3g} to {high * scale:.3g} {unit}{further} {nominal}"

    def as_json(self) -> dict[str, Any]:
        return {
            "nominal": self.nominal,
            "holds": self.holds,
            "values": list(self.success_rates),
            "success_rates": list(self.success_rates.values()),
        }


@dataclass(frozen=True)
class Margins:
    evaluation: Evaluation  # As `evaluate` gives it.
    margins: dict[str, Margin]  # By the figure's key in a rig file.
    path: Path | None
    backup: Path | None  # A copy of the file that was at `path`.

    def as_json(self) -> dict[str, Any]:
        return self.evaluation.as_json() | {
            "margins": {key: margin.as_json() for key, margin in self.margins.items()},
            "picture": self.path and str(self.path),
            "backup": self.backup and str(self.backup),
        }


def margins(
    policy: PolicyLike,
    *,
    out: PathLike | None = None,
    rig: RigLike | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    monitor: Monitor | None = None,
    **conditions: Any,
) -> Margins:
    """Move one figure of the rig at a time, with the others exact, and draw the result to `out`."""
    monitor = monitor or Monitor()
    source, policy = identity_of(policy), load_policy(policy)
    task = policy.task()
    if not isinstance(task, CartTask):
        raise BadInput(f"Margins are about a rig's figures, and '{task.name}' has no rig.")
    task = task.under(given_settings({"rig": rig, **conditions}))
    path = None if out is None else Path(out)
    if path:
        if path.suffix.lower() not in PICTURES:
            raise BadInput(f"Cannot draw to {path}: end its name in {', '.join(PICTURES)}.")
        check_writable(path)

    trial: dict[str, Any] = {"seconds": seconds, "seed": seed, "task": task}
    evaluation = evaluate(policy, episodes=episodes, monitor=monitor, **trial)
    trial |= EXACT | {"episodes": episodes or EPISODES}
    found = _sweep(task, lambda rig: evaluate(policy, rig=rig, **trial).success_rate, monitor)
    title = f"Margins of {task.name} on the rig {task.rig.name}"
    backup = path and _draw(found, title, path, f"{title}: {source}")
    return Margins(evaluation, {margin.figure.key: margin for margin in found}, path, backup)


def _sweep(
    task: CartTask[Any], success_on: Callable[[Rig], float], monitor: Monitor
) -> list[Margin]:
    rig = task.rig
    coarse = {
        DELAY: np.linspace(0.0, 0.1, POINTS),
        GAIN: GAIN.of(rig) * np.geomspace(1 / 4, 4, POINTS),
        # At the last, a push no longer moves the cart.
        FRICTION: np.linspace(0.0, GAIN.of(rig) * task.options.duty, POINTS),
        FREQUENCY: FREQUENCY.of(rig) * np.geomspace(1 / 2, 2, POINTS),
    }
    found: list[Margin] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # The compiled loop lets go of the GIL.

        def rates_at(figure: Figure, values: Iterable[float]) -> dict[float, float]:
            rigs = {float(v): changed for v in values if (changed := figure.set_in(rig, v))}
            return dict(zip(rigs, pool.map(success_on, rigs.values()), strict=True))

        for figure, values in coarse.items():
            monitor.progress(len(found), len(coarse), f"varying the {figure.label}")
            nominal = figure.of(rig)
            rates = rates_at(figure, sorted([nominal, *values[~np.isclose(values, nominal)]]))
            rates |= rates_at(figure, _around_edges(rates))
            found.append(Margin(figure, nominal, dict(sorted(rates.items()))))
    return found


def _around_edges(rates: dict[float, float]) -> list[float]:
    """More values, between neighbours of which one holds and the other does not."""
    return [
        value
        for low, high in pairwise(rates)
        if (rates[low] < FIT_SUCCESS_RATE) != (rates[high] < FIT_SUCCESS_RATE)
        for value in np.linspace(low, high, POINTS_AT_AN_EDGE + 2)[1:-1]
    ]


def _draw(found: list[Margin], title: str, path: Path, source: str) -> Path | None:
    from rlrobot.plots.canvas import save_picture
    from rlrobot.plots.margins import Sweep, margins_figure

    sweeps = []
    for margin in found:
        _, _, label, unit, scale = margin.figure
        holds = margin.holds and (margin.holds[0] * scale, margin.holds[1] * scale)
        rates = {value * scale: rate for value, rate in margin.success_rates.items()}
        sweeps.append(Sweep(label, unit, rates, margin.nominal * scale, holds))
    return save_picture(margins_figure(title, sweeps, FIT_SUCCESS_RATE), path, source)
