"""A cart's logs as runs, and the inputs that they show."""

import math

import numpy as np
from scipy.interpolate import make_interp_spline

from rlrobot.devices.deliveries import GRACE_S
from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.identification.runs import Run, Steps, runs_of

SENSORS = ("position_m", "angle_rad")
SHORTEST_TICK_S = 0.01  # of the board
LONGEST_RAIL_M = 11.0


def cart_runs(log: Log) -> list[Run]:
    """The runs that are long enough to use, after a check that the units can be right."""
    if log.signals.keys().isdisjoint(SENSORS):
        raise BadInput(
            f"Name the cart's position or the pole's angle in {log.path}, as in --position x:cm or "
            f"--angle theta:deg. Its other columns are: {', '.join(log.signals)}."
        )
    runs = runs_of(log, SENSORS, ["duty"])
    position_m, duty = (runs[0].log.signals.get(name, [0.0]) for name in ("position_m", "duty"))
    if (span_m := np.ptp(np.percentile(position_m, [1, 99]))) > LONGEST_RAIL_M:
        raise BadInput(
            f"The cart in {log.path} covers {span_m:.4g} m. Check the unit of --position."
        )
    if (peak := np.percentile(np.abs(duty), 99.9)) > 1.01:
        raise BadInput(
            f"The input in {log.path} reaches {peak:.4g} times its full scale. "
            "Give the value that means full power, as in --input pwm:255."
        )
    return runs


def acceleration_steps(run: Run) -> Steps:
    """Steps of acceleration that take the cart through every position on the run's grid."""
    if "position_m" not in run.signals:
        return Steps(run.time_s[:1], np.zeros(1))
    path = make_interp_spline(run.grid_s, run.on_grid("position_m"), k=2)
    knots = path.t[2:-2]
    return Steps(knots[:-1], path((knots[:-1] + knots[1:]) / 2, nu=2))


def begins_at_rest(run: Run) -> bool:
    return bool(run.signals["position_m"][0] == run.signals["position_m"][1])


def duty_steps(run: Run) -> Steps:
    """The board brakes when the host misses a tick, unless it runs the policy itself."""
    about, period_s, duty = run.log.about, _period_s(run.log), run.signals["duty"]
    is_hosted = str(about.get("port")).lower() != "sim" and not about.get("onboard")
    timeout_s = period_s + GRACE_S if period_s and is_hosted else math.inf
    before = 0.0 if begins_at_rest(run) else duty[0]
    lapsed = np.flatnonzero(np.diff(run.time_s) > timeout_s)
    time_s = np.insert(run.time_s, lapsed + 1, run.time_s[lapsed] + timeout_s)
    duty = np.insert(duty, lapsed + 1, 0.0)
    changes = np.diff(duty, prepend=before) != 0
    return Steps(np.r_[-math.inf, time_s[changes]], np.r_[before, duty[changes]])


def missed_share(log: Log) -> float:
    """The share of its ticks that have no row, for a log that was written once a tick."""
    steps = np.concatenate([np.diff(log.time_s[rows]) for rows in log.runs()])
    # Without its sidecar, a recording still has its rows on whole ticks.
    ticks = steps / (period_s := _period_s(log) or steps.min())
    is_ticking = period_s > 0.999 * SHORTEST_TICK_S and np.allclose(ticks, ticks.round())
    return float(1 - len(ticks) / ticks.round().sum()) if is_ticking else 0.0


def _period_s(log: Log) -> float | None:
    period_s = log.about.get("period_s")
    return period_s if isinstance(period_s, float) and 0 < period_s < math.inf else None
