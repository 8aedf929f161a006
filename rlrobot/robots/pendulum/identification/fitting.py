"""From logs to a rig: the pole first, then the motor, then a test on what was held out."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.files.recordings import MOST_MISSED
from rlrobot.identification.findings import Findings
from rlrobot.identification.holdout import (
    LEAD_S,
    MOST_STRETCHES,
    STRETCH_S,
    Prediction,
    seconds_of,
    split,
)
from rlrobot.identification.runs import Run, Window, cut
from rlrobot.identification.shooting import Estimate, Fit, Values
from rlrobot.rig import Rig, RigLike, Uncertainty, load_rig
from rlrobot.robots.pendulum.identification import flaws, motor, pole
from rlrobot.robots.pendulum.identification.motion import SENSORS, cart_runs, missed_share
from rlrobot.robots.pendulum.rig_files import save_rig

LEAST_SWING_S, LEAST_DRIVE_S = 1.5, 0.4
MOST_UNEXPLAINED = 0.3
SAME_MOTOR = 0.1  # the share by which the drag and the gain of two of a kind may differ
POLE = ("frequency_rad_s", "damping_per_s", "friction_deg")
MOTOR = tuple(name for name in Uncertainty.model_fields if name not in POLE)
NOT_IN_LOGS = ("travel_m", "counts_per_m", "counts_per_rev")
NEEDS = {
    **dict.fromkeys(POLE, "the pole's swing is too short or too small"),
    **dict.fromkeys(["drag_per_s", "delay_s"], "it takes more changes of input"),
    "gain_m_s2": "it takes several levels of input to tell gain from friction",
    "friction_m_s2": "it takes several levels of input to tell friction from gain",
    "bias_m_s2": "it takes motion both ways, at several levels of input",
    "coupling_m": "it takes a logged pole that swings widely while the motor drives",
}
BOUNDED = "the logs push it past what is possible, so the model lacks something that they show"


def fit_rig(logs: Iterable[Log], rig: RigLike | None, name: str) -> Findings:
    """What the logs leave open comes from `rig`, or else from the rig that they recorded."""
    given = None if rig is None else load_rig(rig).with_firmware()
    runs, recorded, notes = _usable_runs(logs)
    base = given or recorded or _without_load_limit(load_rig())
    if rig is None and not recorded:
        notes.append(
            f"No log tells {', '.join(NOT_IN_LOGS)}, so they are the reference rig's. "
            "Put in your own, or start from a calibrated rig with --rig."
        )

    outcomes, predictions, seen = _fit(runs, base)
    notes += flaws.widen_for_misses(outcomes, predictions, {"angle_rad": POLE, "position_m": MOTOR})
    undetermined = {key: why for key, why in outcomes.items() if isinstance(why, str)}
    estimates = {key: each.rounded() for key, each in outcomes.items() if not isinstance(each, str)}
    if not estimates:
        paths = ", ".join(dict.fromkeys(str(run.log.path) for run in runs))
        reasons = "; ".join(dict.fromkeys(undetermined.values()))
        raise BadInput(f"Nothing can be fitted to {paths}: {reasons}.")
    fitted = _merged(base, estimates, name)
    comments = dict.fromkeys([*NOT_IN_LOGS, "max_load"], f"not in the logs: as in '{base.name}'")
    if recorded and (scale := flaws.scale_of(seen)) != 1:
        counts_per_m = recorded.cart.counts_per_m * scale
        travel_m = base.cart.travel_m * base.cart.counts_per_m / counts_per_m
        fitted = _with_cart(
            fitted, counts_per_m=round(counts_per_m, 1), travel_m=round(travel_m, 4)
        )
        comments |= dict.fromkeys(["counts_per_m", "travel_m"], "corrected by the position's scale")
    if _has_borrowed_load_limit(fitted, base):
        fitted = _without_load_limit(fitted)
        notes.append(
            "This is not the reference rig's motor, so its max_load is left out. Set your own."
        )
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
        notes=[
            *notes,
            *flaws.described(seen),
            *_caveats(runs, estimates, predictions.get("angle_rad")),
        ],
        summary=[motor_summary] if "gain_m_s2" in estimates else [],
        base_name=base.name,
        save=partial(save_rig, fitted, notes=comments),
        flaws=flaws.reported(seen),
    )


def predict_log(log: Log, rig: RigLike) -> list[Prediction]:
    """The log's stretches as the rig predicts it. Only signs and the zero are found."""
    given = load_rig(rig).with_firmware()
    runs = pole.turned_upright(motor.facing_forward(cart_runs(log)))
    stretches = [
        each for each in cut(map(Run.whole, runs), STRETCH_S) if seconds_of([each]) > 2 * LEAD_S
    ]
    stretches = stretches[:: len(stretches) // MOST_STRETCHES + 1]
    values = dict(given.cart) | dict(given.pole) | dict(given.link)
    if not (predictions := _predict(stretches, values, any(map(motor.is_driven, stretches)))):
        raise BadInput(
            f"Nothing in {log.path} can be predicted: it takes a pole that swings, or a cart "
            "that is driven. Name them with --angle, --position and --input."
        )
    return [*predictions.values()]


def _usable_runs(logs: Iterable[Log]) -> tuple[list[Run], Rig | None, list[str]]:
    """The runs of one rig, that rig as it was recorded, and what was left out."""
    by_rig: dict[str | None, list[Run]] = {}
    refusals, notes = [], []
    for log in logs:
        runs = cart_runs(log)
        is_powered = any(np.any(run.signals.get("duty", 0)) for run in runs)
        if is_powered and (missed := missed_share(log)) > MOST_MISSED:
            refusals.append(
                f"{log.path} misses {missed:.0%} of its ticks, so it does not show what drove the "
                "motor. Check the link with `rlrobot doctor`, and record again."
            )
            continue
        rig = Rig.checked(log.rig, "the rig in the recording's sidecar") if log.rig else None
        rig = rig and rig.with_firmware()
        key = rig.model_dump_json() if rig else None
        by_rig.setdefault(key, []).extend(pole.turned_upright(motor.facing_forward(runs)))
        used = runs[0].log
        if rows := used.left_out + len(used.time_s) - sum(len(run.time_s) for run in runs):
            notes.append(
                f"Left out of {log.path}: {rows:,} row{'s' * (rows > 1)} without a usable number, "
                "a new time or enough neighbours."
            )
    if not by_rig:
        raise BadInput(" ".join(refusals))
    runs, recorded = by_rig.pop(None, []), None
    if by_rig:
        chosen = max(by_rig, key=lambda key: seconds_of(_unbalanced(_stretches(by_rig[key]))))
        runs, recorded = runs + by_rig.pop(chosen), Rig.model_validate_json(str(chosen))
        refusals += [
            f"{path} was recorded with a different rig than '{recorded.name}'. If it is the same "
            "cart, move its sidecar away."
            for path in dict.fromkeys(run.log.path for others in by_rig.values() for run in others)
        ]
    return runs, recorded, notes + [f"Left out: {why}" for why in refusals]


def _stretches(runs: Iterable[Run]) -> list[Window]:
    return cut(map(Run.whole, runs), STRETCH_S)


def _unbalanced(stretches: Iterable[Window]) -> list[Window]:
    return [each for each in stretches if not pole.is_balanced(each)]


def _fit(
    runs: list[Run], rig: Rig
) -> tuple[dict[str, Estimate | str], dict[str, Prediction], dict[str, Estimate]]:
    """For each parameter its estimate, or why there is none; predictions; and the flaws seen."""
    # Each kind is sampled apart, so that an hour of one does not crowd out the others.
    kinds: dict[tuple[bool, bool], list[Window]] = {}
    for each in _stretches(runs):
        if pole.swings(each) or motor.is_driven(each):
            kinds.setdefault((motor.is_driven(each), pole.is_balanced(each)), []).append(each)
    fitted, held_out = split(kinds.values())
    held_out = _unbalanced(held_out) or held_out
    values = {name: getattr(rig.pole, name) for name in POLE}

    swinging = [*filter(pole.swings, fitted)]
    fit_pole = partial(pole.fit_pole, rig=rig)
    found = _why_no_pole(runs, swinging) or _best_fit(
        fit_pole, swinging, LEAST_SWING_S, "pole", "--time, --angle and --position"
    )
    outcomes, seen = _outcomes(found, POLE), {}
    if isinstance(found, str):
        mended = {run: run.with_signal("angle_rad", None) for run in runs}
    else:
        values, seen = {name: found.values[name] for name in POLE}, dict(found.estimates)
        sensors = found.values | {"position_scale": flaws.scale_of(seen)}
        mended = {run: pole.corrected(run, sensors) for run in runs}
    fitted, held_out = (
        [Window(mended[run], rows) for run, rows in of] for of in (fitted, held_out)
    )

    driven = [*filter(motor.is_driven, fitted)]
    fit_motor = partial(motor.fit_motor, rig=rig, pole=values)
    found = _why_no_motor(runs, driven) or _best_fit(
        fit_motor, driven, LEAST_DRIVE_S, "cart", "--time, --position and --input"
    )
    if isinstance(found, str):
        outcomes |= _outcomes(f"the motor cannot be fitted: {found}", MOTOR)
    else:
        doubt = flaws.doubt_of_scale(seen)
        lengths = ("gain_m_s2", "friction_m_s2", "bias_m_s2", "coupling_m")
        found = found.widened({name: doubt * found.values[name] for name in lengths})
        outcomes |= _outcomes(found, MOTOR)
        values, seen = values | found.values, seen | found.estimates
        if found.values["delay_s"] < 0:
            outcomes["delay_s"] = "each input is logged after it has acted"
    return outcomes, _predict(held_out, values, not isinstance(found, str)), seen


def _best_fit(
    fit: Callable[[Sequence[Window]], Fit],
    stretches: list[Window],
    least_s: float,
    part: str,
    options: str,
) -> Fit | str:
    """Balancing is small, quick motion, ruled by backlash and stiction. It is the last resort."""
    unbalanced = _unbalanced(stretches)
    is_a_choice = len(unbalanced) < len(stretches) and seconds_of(unbalanced) >= 2 * least_s
    if is_a_choice and not _why_unfit(found := fit(unbalanced), part, options):
        return found
    return _why_unfit(found := fit(stretches), part, options) or found


def _outcomes(found: Fit | str, names: Sequence[str]) -> dict[str, Estimate | str]:
    if isinstance(found, str):
        return dict.fromkeys(names, found)
    return {
        name: found.estimates.get(name, BOUNDED if name in found.bounded else NEEDS[name])
        for name in names
    }


def _predict(stretches: Sequence[Window], values: Values, has_motor: bool) -> dict[str, Prediction]:
    predictions = {}
    if has_motor and (driven := [*filter(motor.is_driven, stretches)]):
        predictions = motor.predict_from_duty(driven, values)
    if "angle_rad" not in predictions and (swinging := [*filter(pole.swings, stretches)]):
        predictions["angle_rad"] = pole.predict_pole(swinging, values)
    return predictions


def _why_no_pole(runs: Sequence[Run], stretches: Sequence[Window]) -> str | None:
    if all("angle_rad" not in run.log.signals for run in runs):
        return "no --angle is named"
    if seconds_of(stretches) >= LEAST_SWING_S:
        return None
    if all("position_m" not in run.signals and "duty" in run.signals for run in runs):
        return "the pole never swings freely for long, and no --position is named"
    return f"the pole hardly moves, or for under {LEAST_SWING_S} s"


def _why_no_motor(runs: Sequence[Run], stretches: Sequence[Window]) -> str | None:
    for option, signal in ("position", "position_m"), ("input", "duty"):
        if all(signal not in run.signals for run in runs):
            return f"no --{option} is named"
    if not any(np.any(run.signals.get("duty", 0)) for run in runs):
        return "the input is 0 throughout"
    if seconds_of(stretches) < LEAST_DRIVE_S:
        return f"the driven cart hardly moves, or for under {LEAST_DRIVE_S} s"
    return None


def _why_unfit(fit: Fit, part: str, options: str) -> str | None:
    if not fit.unexplained <= MOST_UNEXPLAINED:
        return (
            f"the model misses {fit.unexplained:.0%} of the {part}'s motion; "
            f"check the columns and units of {options}"
        )
    return next(
        (f"{name} is left open, as {NEEDS[name]}" for name in NEEDS if name in fit.vague), None
    )


def _has_borrowed_load_limit(fitted: Rig, base: Rig) -> bool:
    """The reference rig's limit on heat holds only for its own motor."""
    ours, reference = fitted.cart, load_rig().cart
    return base.cart == reference and not (
        math.isclose(ours.drag_per_s, reference.drag_per_s, rel_tol=SAME_MOTOR)
        and math.isclose(ours.gain_m_s2, reference.gain_m_s2, rel_tol=SAME_MOTOR)
    )


def _without_load_limit(rig: Rig) -> Rig:
    return _with_cart(rig, max_load=None)


def _with_cart(rig: Rig, **changes: float | None) -> Rig:
    return rig.model_copy(update={"cart": rig.cart.model_copy(update=changes)})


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
