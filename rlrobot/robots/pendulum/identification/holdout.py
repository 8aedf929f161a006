"""Predicting stretches that no fit has seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlrobot.identification.shooting import Figures, Shooting
from rlrobot.kernels import Floats
from rlrobot.robots.pendulum.identification.motion import FEWEST_ROWS, Run, Window, Windows
from rlrobot.robots.pendulum.identification.motor import driven_cart, replay_rig
from rlrobot.robots.pendulum.identification.pole import angles_and_rates, carried_pole
from rlrobot.robots.pendulum.identification.replay import ANGLE, POSITION

LEAD_S = 0.25  # The start of a stretch, which gives the state that the prediction begins from.


@dataclass(frozen=True)
class Prediction:
    """One signal over several stretches."""

    time_s: list[Floats]
    measured: list[Floats]
    predicted: list[Floats]

    @property
    def rms(self) -> float:
        """The error after each stretch's lead."""
        stretches = zip(self.time_s, self.measured, self.predicted, strict=True)
        errors = [(ours - real)[time_s >= LEAD_S] for time_s, real, ours in stretches]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def predict_from_duty(
    runs: Sequence[Run], stretches: Sequence[Window], figures: Figures
) -> dict[str, Prediction]:
    """Cart and pole together, from the duty alone."""
    whole, leads = Windows(runs, stretches), _leads(runs, stretches)
    cart = driven_cart(leads, figures)
    cart.settle(figures)
    duty, swing = leads.steps(Run.drive), angles_and_rates(leads)

    def simulate(figures: Figures, starts: Floats) -> Floats:
        return replay_rig(figures, duty, leads, np.hstack([cart.starts, starts]))[:, ANGLE]

    pole = Shooting(simulate, swing[:, 0], leads.edges, swing[leads.edges[:-1]])
    angles = whole.gather(lambda run: run.angle_rad)
    if has_pole := np.isfinite(angles).all():
        pole.settle(figures)
    starts = np.hstack([cart.starts, pole.starts])
    guide = None if has_pole else angles_and_rates(whole)
    states = replay_rig(figures, whole.steps(Run.drive), whole, starts, guide)
    positions = whole.gather(lambda run: run.position_m)
    predictions = {"position_m": _split(whole, positions, states[:, POSITION])}
    if has_pole:
        predictions["angle_rad"] = _split(whole, angles, states[:, ANGLE])
    return predictions


def predict_pole(runs: Sequence[Run], stretches: Sequence[Window], figures: Figures) -> Prediction:
    """The pole, from the cart's measured motion."""
    whole = Windows(runs, stretches)
    lead, pole = carried_pole(_leads(runs, stretches)), carried_pole(whole)
    lead.settle(figures)
    return _split(whole, pole.measured, pole.simulate(figures, lead.starts))


def _leads(runs: Sequence[Run], stretches: Sequence[Window]) -> Windows:
    leads = []
    for run, rows in stretches:
        time_s = runs[run].time_s[rows]
        count = max(int(np.sum(time_s - time_s[0] <= LEAD_S)), FEWEST_ROWS - 2)
        leads.append(Window(run, slice(rows.start, rows.start + count)))
    return Windows(runs, leads)


def _split(windows: Windows, measured: Floats, predicted: Floats) -> Prediction:
    time_s, *signals = (
        np.split(each, windows.edges[1:-1]) for each in (windows.time_s, measured, predicted)
    )
    return Prediction([each - each[0] for each in time_s], *signals)
