"""Stretches that are held out of a fit, and how well it predicts them."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rlrobot.identification.runs import FEWEST_ROWS, Batch, Window, cut
from rlrobot.kernels import Floats

LEAD_S = 0.25  # The start of a stretch, which gives the state that a prediction begins from.
HORIZON_S = 1.5
STRETCH_S = LEAD_S + HORIZON_S
WINDOW_S = STRETCH_S / 2  # Short enough that an unstable robot does not diverge.
SHORT_LOG_S = 4.0  # Below this, windows are halved so that there are enough to compare.
LEAST_TO_HOLD_OUT_S = 5.0  # Less motion than this is all needed for the fit.
HELD_OUT = slice(2, None, 5)
MOST_STRETCHES = 250
SHOWN_UNITS = {"m": ("mm", 1000.0), "rad": ("degrees", math.degrees(1))}


class Prediction(NamedTuple):
    signal: str
    batch: Batch
    predicted: Floats

    def stretches(self) -> list[tuple[Floats, Floats, Floats]]:
        """For each, the time from its start, the measured signal and the prediction."""
        columns = (self.batch.time_s, self.batch.signal(self.signal), self.predicted)
        parts = np.split(np.array(columns), self.batch.edges[1:-1], axis=1)
        return [(time_s - time_s[0], measured, predicted) for time_s, measured, predicted in parts]

    @property
    def rms(self) -> float:
        """The error after each stretch's lead."""
        errors = [(ours - real)[time_s >= LEAD_S] for time_s, real, ours in self.stretches()]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))

    @property
    def missed(self) -> float:
        """The error as a share of the motion."""
        motion = np.concatenate([real - real.mean() for _, real, _ in self.stretches()])
        return self.rms / (float(motion.std()) + 1e-12)

    def __str__(self) -> str:
        unit, factor = self.shown_unit
        return f"{self.rms * factor:.2f} {unit}"

    @property
    def shown_unit(self) -> tuple[str, float]:
        """A unit that suits small errors, and the factor to it."""
        unit = self.signal.rpartition("_")[2]
        return SHOWN_UNITS.get(unit, (unit, 1.0))


def split(kinds: Iterable[Sequence[Window]]) -> tuple[list[Window], list[Window]]:
    """Stretches to fit, and stretches to predict, from an even sample of each kind of stretch."""
    fitted, held_out = [], []
    for kind in kinds:
        picks = np.linspace(0, len(kind) - 1, min(len(kind), MOST_STRETCHES)).round().astype(int)
        sample = [kind[pick] for pick in picks]
        full = [each for each in sample if np.ptp(each.time_s) > 0.9 * STRETCH_S]
        if seconds_of(sample) > LEAST_TO_HOLD_OUT_S:
            held_out += full[HELD_OUT] or sample[HELD_OUT]
        fitted += [each for each in sample if each not in held_out]
    return fitted, held_out


def windows_of(stretches: Sequence[Window]) -> list[Window]:
    return cut(stretches, WINDOW_S if seconds_of(stretches) > SHORT_LOG_S else WINDOW_S / 2)


def seconds_of(windows: Iterable[Window]) -> float:
    return float(sum(np.ptp(each.time_s) for each in windows))


def leads_of(stretches: Sequence[Window]) -> Batch:
    leads = []
    for each in stretches:
        count = max(int(np.sum(each.time_s - each.time_s[0] <= LEAD_S)), FEWEST_ROWS - 2)
        leads.append(Window(each.run, slice(each.rows.start, each.rows.start + count)))
    return Batch(leads)
