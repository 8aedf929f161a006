"""`identify`: fit a rig to logs of its motion."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Columns, read_log
from rlrobot.files.recordings import MOST_MISSED
from rlrobot.identification.shooting import Estimate
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike, check_writable
from rlrobot.rig import Rig, RigLike, load_rig
from rlrobot.robots.pendulum.identification.findings import Findings, find_figures
from rlrobot.robots.pendulum.identification.holdout import LEAD_S, Prediction
from rlrobot.robots.pendulum.identification.motion import Run, missed_share, runs_of
from rlrobot.robots.pendulum.rig_files import check_rig_output, save_rig

MAX_LOGS = 50
TABLES = ("cart", "pole", "link")
NOT_IN_LOGS = ("travel_m", "counts_per_m", "counts_per_rev")


@dataclass(frozen=True)
class Identification:
    rig: Rig  # Whole: what was not fitted is as in the rig that was given.
    estimates: dict[str, Estimate]
    undetermined: dict[str, str]  # Why, for each figure that was not fitted.
    holdout_rms_position_m: float | None
    holdout_rms_angle_rad: float | None
    notes: tuple[str, ...]
    path: Path | None = None
    picture: Path | None = None

    def as_json(self) -> dict[str, Any]:
        fitted = {
            table: {
                name: value for name, value in getattr(self.rig, table) if name in self.estimates
            }
            for table in (*TABLES, "uncertainty")
        }
        return {
            "rig": {table: figures for table, figures in fitted.items() if figures},
            "undetermined": self.undetermined,
            "holdout_rms_position_m": self.holdout_rms_position_m,
            "holdout_rms_angle_rad": self.holdout_rms_angle_rad,
            "notes": self.notes,
            "rig_file": self.path and str(self.path),
            "picture": self.picture and str(self.picture),
        }


def identify(
    logs: PathLike | Sequence[PathLike],
    *more_logs: PathLike,
    rig: RigLike | None = None,
    out: PathLike | None = None,
    time: str | None = None,
    position: str | None = None,
    angle: str | None = None,
    input: str | None = None,
    force: bool = False,
    monitor: Monitor | None = None,
) -> Identification:
    """Fit what the logs determine. With `out`, write the rig there and a picture beside it.

    The rest comes from `rig`: by default the one with which the logs were recorded.
    """
    monitor = monitor or Monitor()
    named = [logs] if isinstance(logs, str | os.PathLike) else logs
    paths = list({Path(each).resolve(): Path(each) for each in (*named, *more_logs)}.values())
    if not 1 <= len(paths) <= MAX_LOGS:
        raise BadInput(f"Name 1 to {MAX_LOGS} logs, not {len(paths)}.")
    path = None if out is None else Path(out)
    if path:
        _check_outputs(path, paths, force)
    given = None if rig is None else load_rig(rig)

    runs: list[Run] = []
    notes, gappy = [], []
    for index, source in enumerate(paths):
        log = read_log(source, Columns(time, position, angle, input))
        found = runs_of(log, index, str(source))
        is_driven = any(run.duty is not None and run.duty.any() for run in found)
        if is_driven and (missed := missed_share(log)) > MOST_MISSED:
            gappy.append(
                f"{source} misses {missed:.0%} of its ticks, so it does not show what drove the "
                "motor. Check the link with `rlrobot doctor`, and record again."
            )
        else:
            runs += found
        given = given or log.rig()
        if rows := log.complete().left_out:
            notes.append(f"Left out of {source}: {rows:,} rows that lack a number or a new time.")
    if not runs:
        raise BadInput(" ".join(gappy))
    notes += [f"Left out: {why}" for why in gappy]
    base = given or _stand_in()
    with monitor.compiling():
        findings = find_figures(runs, base)
    if not findings.estimates:
        reasons = "; ".join(dict.fromkeys(findings.undetermined.values()))
        raise BadInput(f"Nothing can be fitted to {', '.join(map(str, paths))}: {reasons}.")

    estimates = {name: _rounded(estimate) for name, estimate in findings.estimates.items()}
    fitted = _merged(base, estimates, path.stem if path else paths[0].stem)
    picture = None
    if path:
        comments = dict.fromkeys(NOT_IN_LOGS, f"not in the logs: as in '{base.name}'")
        for name, why in findings.undetermined.items():
            comments[name] = f"not fitted, but as in '{base.name}': {why}"
        save_rig(fitted, path, comments)
        if findings.predictions:
            picture = picture_of(path)
            if copy := _draw(findings.predictions, paths, picture):
                notes.append(f"The picture that was at {picture} is kept as {copy}.")
    errors = {name: prediction.rms for name, prediction in findings.predictions.items()}
    return Identification(
        rig=fitted,
        estimates=estimates,
        undetermined=findings.undetermined,
        holdout_rms_position_m=errors.get("position_m"),
        holdout_rms_angle_rad=errors.get("angle_rad"),
        notes=(*notes, *_notes(findings, runs, base, is_known=given is not None)),
        path=path,
        picture=picture,
    )


def picture_of(rig_file: Path) -> Path:
    """Not `cart.png`, which is where `show` draws `cart.csv` or `cart.npz`."""
    return rig_file.parent / f"{rig_file.stem}-fit.png"


def unused_rig_file() -> Path:
    names = chain(["identified.toml"], (f"identified-{number}.toml" for number in count(2)))
    return next(path for path in map(Path, names) if not path.exists())


def _check_outputs(path: Path, logs: Sequence[Path], force: bool) -> None:
    if any(path.resolve() == log.resolve() for log in logs):
        raise BadInput(f"--out {path} is one of the logs. Name a rig file, such as cart.toml.")
    check_rig_output(path, force)
    check_writable(picture_of(path))


def _stand_in() -> Rig:
    """The reference rig, less the heat that only its own motor is known to bear."""
    rig = load_rig()
    return rig.model_copy(update={"cart": rig.cart.model_copy(update={"max_load": None})})


def _rounded(estimate: Estimate) -> Estimate:
    """To the second digit of the spread, which is rounded up."""
    digits = 1 - math.floor(math.log10(estimate.spread))
    spread = math.ceil(estimate.spread * 10**digits) / 10**digits
    return Estimate(round(estimate.value, digits) + 0.0, spread)


def _merged(base: Rig, estimates: Mapping[str, Estimate], name: str) -> Rig:
    tables: dict[str, Any] = base.model_dump() | {"name": name[:200]}
    for figure, (value, spread) in estimates.items():
        next(tables[table] for table in TABLES if figure in tables[table])[figure] = value
        tables["uncertainty"][figure] = spread
    source = f"the fitted figures with the rest of '{base.name}' (give a closer one with --rig)"
    return Rig.checked(tables, source)


def _notes(findings: Findings, runs: Sequence[Run], base: Rig, is_known: bool) -> tuple[str, ...]:
    reasons: dict[str, list[str]] = {}
    for name, why in findings.undetermined.items():
        reasons.setdefault(why, []).append(name)
    notes = [
        f"Not determined, so as in '{base.name}': {', '.join(names)}. {why[0].upper()}{why[1:]}."
        for why, names in reasons.items()
    ]
    if not is_known:
        notes.append(
            f"No log tells {', '.join(NOT_IN_LOGS)}, so they are the reference rig's. "
            "Put in your own, or start from a calibrated rig with --rig."
        )
    if "frequency_rad_s" in findings.estimates and any(run.position_m is None for run in runs):
        notes.append("Without a --position, the cart is taken to have stood still.")
    if "gain_m_s2" in findings.estimates and "frequency_rad_s" not in findings.estimates:
        notes.append(
            "A pole that is not in the fit still pushes the cart, so the figures are rough."
        )
    if not findings.predictions:
        notes.append("The logs are too short to keep any part out, so the fit is untested.")
    angle = findings.predictions.get("angle_rad")
    if angle and any((np.cos(stretch) > 0.9).any() for stretch in angle.measured):
        notes.append("The pole comes near upright, where any prediction of it soon runs away.")
    return tuple(notes)


def _draw(predictions: Mapping[str, Prediction], logs: Sequence[Path], path: Path) -> Path | None:
    """Return where another picture that was in the way is kept."""
    from rlrobot.plots.canvas import save_picture
    from rlrobot.plots.predictions import Stretches, predictions_figure

    shown = {
        "position_m": ("position (mm)", 1000.0),
        "angle_rad": ("angle from upright (deg)", math.degrees(1)),
    }
    rows = []
    for name, each in predictions.items():
        label, scale = shown[name]
        measured, predicted = ([at * scale for at in of] for of in (each.measured, each.predicted))
        rows.append(Stretches(label, each.time_s, measured, predicted, each.rms * scale))
    title = f"{logs[0].name}{' and others' if logs[1:] else ''}: stretches kept out of the fit"
    source = f"identify {[str(log.resolve()) for log in logs]}"
    return save_picture(predictions_figure(title, rows, LEAD_S), path, source)
