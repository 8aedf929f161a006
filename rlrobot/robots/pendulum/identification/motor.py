"""The cart's figures and the delay, from its answer to the duty, under the measured pole."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rlrobot.identification.shooting import Estimate, Figures, Fit, Shooting, Unknown, fit
from rlrobot.kernels import Floats
from rlrobot.rig import Rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import CartPole
from rlrobot.robots.pendulum.identification.motion import MARGIN_S, Run, Window, Windows
from rlrobot.robots.pendulum.identification.pole import angles_and_rates
from rlrobot.robots.pendulum.identification.replay import POSITION, VELOCITY, Steps, replay

LEAST_TRAVEL_M = 0.001
USUAL_LAG_S = 0.05
USUAL_DELAY_S = 0.01
HIDDEN_LAG_S = 0.0005  # what the model lacks: sampling, PWM, dead time and the windings
HEAVIEST_POLE = 0.65  # coupling over length; a rig allows 0.7


def is_driven(runs: Sequence[Run], window: Window) -> bool:
    run, rows = runs[window.run], window.rows
    if run.position_m is None or run.duty is None:
        return False
    return bool(run.duty[rows].any() and np.ptp(run.position_m[rows]) >= LEAST_TRAVEL_M)


def facing_forward(runs: Sequence[Run]) -> list[Run]:
    """The runs with +x where positive duty drives."""
    speeds = {
        log: _speed_per_duty([run for run in runs if run.log == log])
        for log in {run.log for run in runs}
    }
    return [
        replace(run, position_m=-run.position_m)
        if run.position_m is not None and speeds[run.log] < 0
        else run
        for run in runs
    ]


def _speed_per_duty(runs: Sequence[Run]) -> float:
    """Roughly: the regression of speed on the duty of a moment earlier."""
    product = square = 0.0
    for run in runs:
        if run.position_m is not None and run.duty is not None:
            speed = np.gradient(run.on_grid(run.position_m), run.grid_s)
            duty = np.interp(run.grid_s - USUAL_LAG_S, run.time_s, run.duty)
            speed, duty = (run.smoothed(each, USUAL_LAG_S) for each in (speed, duty))
            product, square = product + float(speed @ duty), square + float(duty @ duty)
    return product / square if square else 0.0


def fit_motor(runs: Sequence[Run], windows: Sequence[Window], rig: Rig, pole: Figures) -> Fit:
    """`pole` has its frequency and damping. `rig` stands in for what the logs leave open."""
    cart, drag = rig.cart, 1 / USUAL_LAG_S
    gain = max(_speed_per_duty([runs[run] for run in {each.run for each in windows}]), 0.01) * drag
    length_m = GRAVITY_M_S2 / pole["frequency_rad_s"] ** 2
    heaviest_m = HEAVIEST_POLE * length_m
    coupling_m = min(rig.pole.coupling_m, heaviest_m)
    unknowns = {
        "drag_per_s": Unknown(drag, 0.01, 500.0, 0.5, "drag_per_s"),
        "gain_m_s2": Unknown(gain, 0.001, 1000.0, 0.5, "gain_m_s2"),
        "friction_m_s2": Unknown(0.05 * gain, 0.0, 1000.0, 0.1, "gain_m_s2", cart.friction_m_s2),
        "bias_m_s2": Unknown(0.0, -1000.0, 1000.0, 0.05, "gain_m_s2", cart.bias_m_s2),
        "coupling_m": Unknown(coupling_m, 0.0, heaviest_m, 0.15 * length_m, None, coupling_m),
        "delay_s": Unknown(USUAL_DELAY_S, 0.0, 0.1, 0.015, None, rig.link.delay_s),
    }
    shooting = driven_cart(Windows(runs, windows), pole)
    result = fit(shooting, unknowns)

    def cost(delay_s: float) -> float:
        return float(np.sum(shooting.settle(result.figures | {"delay_s": delay_s}) ** 2))

    if result.figures["delay_s"] < HIDDEN_LAG_S and cost(-HIDDEN_LAG_S) < 0.999 * cost(0.0):
        # A logger that writes each command a row after it acted makes the delay look negative.
        unknowns = {name: at._replace(guess=result.figures[name]) for name, at in unknowns.items()}
        unknowns["delay_s"] = Unknown(-USUAL_DELAY_S / 2, -MARGIN_S / 4, 0.0, 0.015)
        early = fit(shooting, unknowns)
        if not early.vague and sum(early.estimates["delay_s"]) < -HIDDEN_LAG_S:
            result = early
    return _with_hidden_lag(result)


def _with_hidden_lag(result: Fit) -> Fit:
    """Every window has the same hidden lag, so no scatter between them shows it.

    It passes for delay, or for a longer time constant, which scales every force on the cart.
    """
    share = HIDDEN_LAG_S * result.figures["drag_per_s"]
    hidden = {name: share * abs(value) for name, value in result.figures.items()}
    hidden["delay_s"] = HIDDEN_LAG_S
    estimates = {
        name: Estimate(value, math.hypot(spread, hidden[name]))
        for name, (value, spread) in result.estimates.items()
    }
    return result._replace(estimates=estimates)


def driven_cart(windows: Windows, pole: Figures) -> Shooting:
    duty, swing = windows.steps(Run.drive), angles_and_rates(windows)
    first = windows.edges[:-1]
    positions = windows.gather(lambda run: run.position_m)
    speeds = windows.gather(
        lambda run: None if run.position_m is None else run.rate_of(run.position_m)
    )

    def simulate(figures: Figures, starts: Floats) -> Floats:
        states = np.hstack([starts, swing[first]])
        states[windows.at_rest, VELOCITY] = 0.0  # Left free, it would hide the delay.
        return replay_rig({**pole, **figures}, duty, windows, states, swing)[:, POSITION]

    starts = np.column_stack([positions[first], np.where(windows.at_rest, 0.0, speeds[first])])
    has_unseen_pole = bool(np.isnan(windows.gather(lambda run: run.angle_rad)).any())
    return Shooting(simulate, positions, windows.edges, starts, has_unseen_pole)


def replay_rig(
    figures: Figures, duty: Steps, windows: Windows, starts: Floats, pole: Floats | None = None
) -> Floats:
    model = CartPole(*({**figures, "bumper_m": math.inf}[name] for name in CartPole._fields))
    late = Steps(duty.time_s + figures["delay_s"], duty.levels)
    return replay(model, late, windows.time_s, windows.edges, starts, pole)
