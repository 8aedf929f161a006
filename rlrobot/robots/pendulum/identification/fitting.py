"""From logs to a rig: the pole first, then the motor, then a test on what was held out."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.files.recordings import MOST_MISSED
from rlrobot.identification.findings import Findings
from rlrobot.identification.holdout import STRETCH_S, Prediction, split
from rlrobot.identification.runs import Run, Window, cut
from rlrobot.identification.shooting import Estimate, Fit
from rlrobot.rig import Rig, RigLike, Uncertainty, load_rig
from rlrobot.robots.pendulum.identification import motor, pole
from rlrobot.robots.pendulum.identification.motion import SENSORS, cart_runs, missed_share
from rlrobot.robots.pendulum.rig_files import save_rig

FEWEST_WINDOWS = 3
MOST_UNEXPLAINED = 0.3
POLE = ("frequency_rad_s", "damping_per_s")
MOTOR = tuple(name for name in Uncertainty.model_fields if name not in (*POLE, "friction_deg"))
NOT_IN_LOGS = ("travel_m", "counts_per_m", "counts_per_rev")
NEEDS = {
    **dict.fromkeys(POLE, "the pole's swing is too short or too small"),
    **dict.fromkeys(["drag_per_s", "delay_s"], "it takes more changes of input"),
    "gain_m_s2": "it takes several levels of input to tell gain from friction",
    "friction_m_s2": "it takes several levels of input to tell friction from gain",
    "bias_m_s2": "it takes motion both ways, at several levels of input",
    "coupling_m": "it takes a logged pole that swings widely while the motor drives",
}


def fit_rig(logs: Iterable[Log], rig: RigLike | None, name: str) -> Findings:
    """What the logs leave open comes from `rig`, or else from the rig that they recorded."""
    given = None if rig is None else load_rig(rig)
    runs, refusals, notes = [], [], []
    for log in logs:
        found = cart_runs(log)
        if not given and log.rig:
            given = Rig.checked(log.rig, "the rig in the recording's sidecar")
        is_powered = any(np.any(run.signals.get("duty", 0)) for run in found)
        if is_powered and (missed := missed_share(log)) > MOST_MISSED:
            refusals.append(
                f"{log.path} misses {missed:.0%} of its ticks, so it does not show what drove the "
                "motor. Check the link with `rlrobot doctor`, and record again."
            )
        else:
            runs += motor.facing_forward(found)
        if rows := log.complete().left_out:
            notes.append(f"Left out of {log.path}: {rows:,} rows that lack a number or a new time.")
    if not runs:
        raise BadInput(" ".join(refusals))
    notes += [f"Left out: {why}" for why in refusals]
    if not given:
        notes.append(
            f"No log tells {', '.join(NOT_IN_LOGS)}, so they are the reference rig's. "
            "Put in your own, or start from a calibrated rig with --rig."
        )
    base = given or _reference_without_load_limit()

    outcomes, predictions = _fit(runs, base)
    undetermined = {key: why for key, why in outcomes.items() if isinstance(why, str)}
    estimates = {key: each.rounded() for key, each in outcomes.items() if not isinstance(each, str)}
    if not estimates:
        paths = ", ".join(dict.fromkeys(str(run.log.path) for run in runs))
        reasons = "; ".join(dict.fromkeys(undetermined.values()))
        raise BadInput(f"Nothing can be fitted to {paths}: {reasons}.")
    fitted = _merged(base, estimates, name)
    comments = dict.fromkeys(NOT_IN_LOGS, f"not in the logs: as in '{base.name}'")
    for key, why in undetermined.items():
        comments[key] = f"not fitted, but as in '{base.name}': {why}"
    motor_summary = (
        f"The motor's time constant is {1000 / fitted.cart.drag_per_s:.0f} ms, "
        f"and its top speed {fitted.cart.speed_m_s(1.0):.2f} m/s."
    )
    return Findings(
        rig=fitted,
        estimates=estimates,
        undetermined=undetermined,
        predictions={sensor: predictions.get(sensor) for sensor in SENSORS},
        notes=[*notes, *_caveats(runs, estimates, predictions.get("angle_rad"))],
        summary=[motor_summary] if "gain_m_s2" in estimates else [],
        base_name=base.name,
        save=partial(save_rig, fitted, notes=comments),
    )


def _fit(runs: list[Run], rig: Rig) -> tuple[dict[str, Estimate | str], dict[str, Prediction]]:
    """For each parameter its estimate, or why there is none. Then the held-out predictions."""
    stretches = cut(map(Run.whole, runs), STRETCH_S)
    # Driven stretches are sampled apart, so that an hour of free swing does not crowd them out.
    free = [each for each in stretches if pole.swings(each) and not motor.is_driven(each)]
    fitted, held_out = split([[*filter(motor.is_driven, stretches)], free])
    values = {name: getattr(rig.pole, name) for name in POLE}
    outcomes: dict[str, Estimate | str] = {}
    predictions = {}

    windows = [*filter(pole.swings, fitted)]
    if not (why := _why_no_pole(runs, windows)):
        fit, upright = pole.fit_pole(windows, rig)
        why = _why_unfit(fit, "pole", "--time, --angle and --position")
    if not why:
        values = {name: fit.values[name] for name in POLE}
    outcomes |= {name: why or fit.estimates.get(name, NEEDS[name]) for name in POLE}
    turned = {run: run.with_signal("angle_rad", None) if why else upright(run) for run in runs}
    fitted, held_out = (
        [Window(turned[run], rows) for run, rows in of] for of in (fitted, held_out)
    )

    windows = [*filter(motor.is_driven, fitted)]
    if not (why := _why_no_motor(runs, windows)):
        fit = motor.fit_motor(windows, rig, values)
        why = _why_unfit(fit, "cart", "--time, --position and --input")
    if why:
        outcomes |= dict.fromkeys(MOTOR, f"the motor cannot be fitted: {why}")
    else:
        outcomes |= {name: fit.estimates.get(name, NEEDS[name]) for name in MOTOR}
        if fit.values["delay_s"] < 0:
            outcomes["delay_s"] = "each input is logged after it has acted"
        if stretches := [*filter(motor.is_driven, held_out)]:
            predictions = motor.predict_from_duty(stretches, values | fit.values)
    if "angle_rad" not in predictions and (stretches := [*filter(pole.swings, held_out)]):
        predictions["angle_rad"] = pole.predict_pole(stretches, values)
    return outcomes, predictions


def _why_no_pole(runs: Sequence[Run], windows: Sequence[Window]) -> str | None:
    if all("angle_rad" not in run.signals for run in runs):
        return "no --angle is named"
    if len(windows) >= FEWEST_WINDOWS:
        return None
    if all("position_m" not in run.signals and "duty" in run.signals for run in runs):
        return "the pole never swings freely for long, and no --position is named"
    return "the pole hardly moves, or for under 1.5 s"


def _why_no_motor(runs: Sequence[Run], windows: Sequence[Window]) -> str | None:
    for option, signal in ("position", "position_m"), ("input", "duty"):
        if all(signal not in run.signals for run in runs):
            return f"no --{option} is named"
    if not any(np.any(run.signals.get("duty", 0)) for run in runs):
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
    return next((f"{name} is left open, as {NEEDS[name]}" for name in fit.vague), None)


def _reference_without_load_limit() -> Rig:
    """The reference rig's limit on heat holds only for its own motor."""
    rig = load_rig()
    return rig.model_copy(update={"cart": rig.cart.model_copy(update={"max_load": None})})


def _merged(base: Rig, estimates: dict[str, Estimate], name: str) -> Rig:
    tables: dict[str, Any] = base.model_dump() | {"name": name[:200]}
    for key, (value, spread) in estimates.items():
        next(tables[each] for each in ("cart", "pole", "link") if key in tables[each])[key] = value
        tables["uncertainty"][key] = spread
    source = f"the fitted parameters with the rest of '{base.name}' (give a closer one with --rig)"
    return Rig.checked(tables, source)


def _caveats(
    runs: Sequence[Run], estimates: dict[str, Estimate], angle: Prediction | None
) -> Iterable[str]:
    if "frequency_rad_s" not in estimates:
        yield "A pole that is not in the fit still pushes the cart, so the estimates are rough."
    elif any("position_m" not in run.signals for run in runs):
        yield "Without a --position, the cart is taken to have stood still."
    if angle and (np.cos(angle.batch.signal("angle_rad")) > 0.9).any():
        yield "The pole comes near upright, where any prediction of it soon diverges."
