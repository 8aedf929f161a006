"""`show`: draw a policy or a log."""

import math
import os
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.logs import Columns, Log, read_log
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.paths import PathLike, check_writable
from rlrobot.policy import Policy
from rlrobot.workflows.drawings import Request, Shown, drawings_for

PICTURES = (".png", ".svg", ".pdf")
ANIMATED_S = 10.0
MAX_ANIMATED_S = 120.0
MAX_SIGNALS = 24


def show(
    source: PolicyLike,
    *,
    out: PathLike | None = None,
    start_s: float = 0.0,
    seconds: float | None = None,
    time: str | None = None,
    position: str | None = None,
    angle: str | None = None,
    input: str | None = None,
) -> Shown:
    """A picture beside `source`, or at `out`. A GIF of a policy shows it run in the simulator.

    A file that is there already is copied first, unless it is a picture of the same source.
    """
    name = Path("policy" if isinstance(source, Policy) else source)
    path = Path(out) if out is not None else name.parent / f"{name.stem}.png"
    animated = path.suffix.lower() == ".gif"
    if not (animated or path.suffix.lower() in PICTURES):
        raise BadInput(f"Cannot draw to {path}: end its name in .gif, {', '.join(PICTURES)}.")
    if seconds is None:
        seconds = ANIMATED_S if animated else math.inf
    if not (seconds > 0 and 0 <= start_s < math.inf) or (animated and seconds > MAX_ANIMATED_S):
        raise BadInput(
            "--start-s must be 0 or more, and --seconds above 0. "
            f"A GIF lasts {MAX_ANIMATED_S:g} s at most."
        )
    check_writable(path)
    if not isinstance(source, Policy) and path.exists() and name.exists() and path.samefile(name):
        raise BadInput(f"Drawing to {path} would replace {name} itself. Choose another --out.")

    request = Request(path, start_s, seconds, identity_of(source))
    if isinstance(source, Policy) or name.suffix.lower() == ".npz" or zipfile.is_zipfile(name):
        policy = load_policy(source)
        return drawings_for(policy.task().drawn_as).draw_policy(policy, request)
    log = read_log(name, Columns(time, position, angle, input))
    if len(log.signals) > MAX_SIGNALS:
        raise BadInput(
            f"{name} has over {MAX_SIGNALS} signals. Pick some with --position, --angle or --input."
        )
    if animated and {"position_m", "angle_rad"} <= log.signals.keys():
        log = _as_a_cart(log, name, is_foreign=not log.about and bool(position or angle))
    log = _with_fewest_wraps(log.between(start_s, seconds))
    kind = "walker" if "stance_rad" in log.signals else "cart"
    return drawings_for(kind).draw_log(log, name.name, request)


def identity_of(source: PolicyLike) -> str:
    """What tells one picture's source from another's: a file's place, or a policy's tables."""
    if not isinstance(source, Policy):
        return os.path.realpath(source)
    return f"{source.task_name} {[zlib.crc32(stage.weights.tobytes()) for stage in source.stages]}"


def _as_a_cart(log: Log, path: Path, is_foreign: bool) -> Log:
    """Its complete rows. Another logger's zeros and sign are found, so that the pole hangs down."""
    log = log.complete()
    if not len(log.time_s):
        raise BadInput(f"No row of {path} has every signal. Draw a .png instead.")
    if not is_foreign:
        return log
    from rlrobot.robots.pendulum.identification.motion import runs_of
    from rlrobot.robots.pendulum.identification.pole import upright_angles

    position_m = log.signals["position_m"]
    signals = {
        "position_m": position_m - (position_m.min() + position_m.max()) / 2,
        "angle_rad": upright_angles(runs_of(log, 0, str(path)), log.signals["angle_rad"]),
    }
    return replace(log, signals=log.signals | signals)


def _with_fewest_wraps(log: Log) -> Log:
    """A pole that hangs just where its angle wraps is drawn as a swing, and not as jumps."""
    if (angle := log.signals.get("angle_rad")) is None:
        return log
    choices = (angle, angle % math.tau, (angle + math.pi) % math.tau - math.pi)
    best = min(choices, key=lambda each: np.count_nonzero(np.abs(np.diff(each)) > math.pi))
    return replace(log, signals=log.signals | {"angle_rad": best})
