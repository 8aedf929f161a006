"""From runs to findings: the pole first, then the motor, then a test on what was kept out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rlrobot.identification.shooting import Estimate, Fit
from rlrobot.rig import Rig, Uncertainty
from rlrobot.robots.pendulum.identification.holdout import (
    LEAD_S,
    Prediction,
    predict_from_duty,
    predict_pole,
)
from rlrobot.robots.pendulum.identification.motion import Run, Window, cut, whole
from rlrobot.robots.pendulum.identification.motor import facing_forward, fit_motor, is_driven
from rlrobot.robots.pendulum.identification.pole import fit_pole, swings

HORIZON_S = 1.5
WINDOW_S = (LEAD_S + HORIZON_S) / 2  # Short enough that an upright pole does not run away.
SHORT_LOG_S = 4.0  # Below this, windows are halved so that there are enough to compare.
KEPT_OUT = slice(2, None, 5)
MOST_STRETCHES = 250
FEWEST_WINDOWS = 3
MOST_UNEXPLAINED = 0.3
POLE = ("frequency_rad_s", "damping_per_s")
MOTOR = tuple(name for name in Uncertainty.model_fields if name not in POLE)


@dataclass
class Findings:
    estimates: dict[str, Estimate] = field(default_factory=dict)
    undetermined: dict[str, str] = field(default_factory=dict)  # Why, for each other figure.
    predictions: dict[str, Prediction] = field(default_factory=dict)


_NEEDS = {
    "frequency_rad_s": "the pole's swing is too short or too small",
    "drag_per_s": "it takes more changes of input",
    "gain_m_s2": "it takes several levels of input to tell gain from friction",
    "damping_per_s": "the pole's swing is too short or too small",
    "friction_m_s2": "it takes several levels of input to tell friction from gain",
    "bias_m_s2": "it takes motion both ways, at several levels of input",
    "coupling_m": "it takes a logged pole that swings widely while the motor drives",
    "delay_s": "it takes more changes of input",
}


def find_figures(runs: Sequence[Run], rig: Rig) -> Findings:
    """What the runs determine. Where one figure needs another that they do not, `rig` has it."""
    findings = Findings()
    runs = facing_forward(runs)
    fitted, kept_out = _divide(runs)
    figures = {name: getattr(rig.pole, name) for name in POLE}

    windows = [each for each in fitted if swings(runs, each)]
    if not (why := _why_no_pole(runs, windows)):
        pole, upright = fit_pole(runs, windows, rig)
        why = _why_unfit(pole, "pole", "--time, --angle and --position")
    if why:
        findings.undetermined |= dict.fromkeys(POLE, why)
        runs = [replace(run, angle_rad=None) for run in runs]
    else:
        runs = upright
        figures = {name: pole.figures[name] for name in POLE}
        _take(findings, pole, POLE)

    windows = [each for each in fitted if is_driven(runs, each)]
    if not (why := _why_no_motor(runs, windows)):
        motor = fit_motor(runs, windows, rig, figures)
        why = _why_unfit(motor, "cart", "--time, --position and --input")
    if why:
        findings.undetermined |= dict.fromkeys(MOTOR, f"the motor cannot be fitted: {why}")
    else:
        _take(findings, motor, MOTOR)
        if motor.figures["delay_s"] < 0:
            del findings.estimates["delay_s"]
            findings.undetermined["delay_s"] = "each input is logged after it has acted"
        if stretches := _where(is_driven, runs, kept_out):
            findings.predictions = predict_from_duty(runs, stretches, figures | motor.figures)
    if "angle_rad" not in findings.predictions and (stretches := _where(swings, runs, kept_out)):
        findings.predictions["angle_rad"] = predict_pole(runs, stretches, figures)
    return findings


def _where(
    test: Callable[[Sequence[Run], Window], bool], runs: Sequence[Run], windows: Sequence[Window]
) -> list[Window]:
    return [window for window in windows if test(runs, window)]


def _divide(runs: Sequence[Run]) -> tuple[list[Window], list[Window]]:
    """Windows to fit, and whole stretches to predict. Of a long log, an even sample is enough."""
    stretches = cut(runs, whole(runs), LEAD_S + HORIZON_S)
    # Driven stretches are sampled apart, so that an hour of free swing does not crowd them out.
    driven = _where(is_driven, runs, stretches)
    free = [each for each in _where(swings, runs, stretches) if not is_driven(runs, each)]
    fitted, kept_out = [], []
    for kind in (driven, free):
        picks = np.linspace(0, len(kind) - 1, min(len(kind), MOST_STRETCHES)).round().astype(int)
        sample = [kind[pick] for pick in picks]
        full = [each for each in sample if _seconds(runs, each) > 0.9 * (LEAD_S + HORIZON_S)]
        tests = full[KEPT_OUT] or sample[KEPT_OUT]
        kept_out += tests
        fitted += [each for each in sample if each not in tests]
    seconds = sum(_seconds(runs, each) for each in fitted)
    window_s = WINDOW_S if seconds > SHORT_LOG_S else WINDOW_S / 2
    return cut(runs, fitted, window_s), kept_out


def _seconds(runs: Sequence[Run], window: Window) -> float:
    return float(np.ptp(runs[window.run].time_s[window.rows]))


def _why_no_pole(runs: Sequence[Run], windows: Sequence[Window]) -> str | None:
    if all(run.angle_rad is None for run in runs):
        return "no --angle is named"
    if len(windows) >= FEWEST_WINDOWS:
        return None
    if all(run.position_m is None and run.duty is not None for run in runs):
        return "the pole never swings freely for long, and no --position is named"
    return "the pole hardly moves, or for under 1.5 s"


def _why_no_motor(runs: Sequence[Run], windows: Sequence[Window]) -> str | None:
    if all(run.position_m is None for run in runs):
        return "no --position is named"
    if all(run.duty is None for run in runs):
        return "no --input is named"
    if not any(run.duty is not None and run.duty.any() for run in runs):
        return "the input is 0 throughout"
    if len(windows) < FEWEST_WINDOWS:
        return "the driven cart hardly moves, or for under 1.5 s"
    return None


def _why_unfit(fit: Fit, part: str, options: str) -> str | None:
    if not fit.unexplained <= MOST_UNEXPLAINED:
        return (
            f"the model misses {fit.unexplained:.0%} of the {part}'s motion; "
            f"check the columns and units of {options}"
        )
    return next((f"{name} is left open, as {_NEEDS[name]}" for name in fit.vague), None)


def _take(findings: Findings, fit: Fit, names: Sequence[str]) -> None:
    for name in names:
        if name in fit.estimates:
            findings.estimates[name] = fit.estimates[name]
        else:
            findings.undetermined[name] = _NEEDS[name]
