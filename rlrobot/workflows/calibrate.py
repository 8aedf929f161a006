"""`calibrate`: measure a cart of which only the encoders are known, and write its rig file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.messages import Fault
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.rig import SWITCH_BEYOND_TRAVEL_M, Rig, RigLike, load_rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.robots.pendulum.hardware.step_test import (
    PERIOD_S,
    StepTest,
    coasts,
    fit_motor,
    fit_swing,
    rock,
)
from rlrobot.robots.pendulum.rig_files import check_rig_output, save_rig

SHORTEST_SPAN_M, LONGEST_SPAN_M = 0.11, 10.0
SEARCHED_SPAN_M = 2.5  # unless the tape or the rig says that it is longer
SCALE_TOLERANCE = 1.3
HOMING_PERIOD_S = 0.04

ROUGH = "measured roughly; `rlrobot identify` refines it"
COPIED = "not measured: copied from the rig that calibration began with"
NOTES = {
    **dict.fromkeys(["drag_per_s", "gain_m_s2", "bias_m_s2", "frequency_rad_s"], ROUGH),
    **dict.fromkeys(["counts_per_m", "counts_per_rev", "damping_per_s", "coupling_m"], COPIED),
    "max_load": COPIED,
    "friction_m_s2": "measured; friction / gain is the dead band",
    "travel_m": "measured; the end switches lie 3 cm beyond each end",
    "delay_s": "measured: the median from a sample to its command's arrival",
}


@dataclass(frozen=True)
class Calibration:
    rig: Rig
    path: Path
    seconds: float  # by the board's clock

    def as_json(self) -> dict[str, Any]:
        return {
            "rig": self.rig.model_dump(exclude_none=True, exclude={"uncertainty"}),
            "path": str(self.path),
            "travel_m": self.rig.cart.travel_m,
            "dead_band": self.rig.cart.dead_band,
            "delay_s": self.rig.link.delay_s,
            "seconds": self.seconds,
        }


def calibrate(
    port: str,
    *,
    out: PathLike,
    rig: RigLike | None = None,
    travel_m: float | None = None,
    yes: bool = False,
    force: bool = False,
    monitor: Monitor | None = None,
) -> Calibration:
    """Measure travel, dead band and delay, and the motor and pole well enough to guard the cart.

    `rig` gives the encoders' figures. `travel_m` is how far the cart goes from one switch's click
    to the other's, by a tape, and sets `counts_per_m`. The cart keeps to low speeds.
    """
    monitor, out, given = monitor or Monitor(), Path(out), _starting_rig(rig)
    if travel_m is not None and not SHORTEST_SPAN_M <= travel_m <= LONGEST_SPAN_M:
        raise BadInput(
            f"--travel-m is in metres, from {SHORTEST_SPAN_M} to {LONGEST_SPAN_M:g}, "
            f"not {travel_m:g}."
        )
    check_rig_output(out, force)

    with SerialCart(port, given, PERIOD_S, notify=monitor.instruct) as cart:
        if cart.is_physical and not yes:
            monitor.confirm(
                "The cart will rock, then creep to both ends. Slide it to mid-rail, let the pole "
                "hang still, and clear the space that they sweep."
            )
        began_s = cart.port.clock_s()
        monitor.note("Rocking the cart, to measure its motor and the delay.")
        found = _rough_rig(given, rock(cart), rescale=travel_m is not None)
        span = _span(cart, found, max(SEARCHED_SPAN_M, 1.2 * (travel_m or given.cart.travel_m)))
        seconds = cart.port.clock_s() - began_s

    notes = NOTES
    if travel_m is not None:
        found = _rescaled(found, span / travel_m)
        notes = NOTES | {"counts_per_m": f"from a tape's {travel_m:g} m between the switches"}
    usable_m = span / found.cart.counts_per_m - 2 * SWITCH_BEYOND_TRAVEL_M
    found = _changed(found, travel_m=usable_m).model_copy(update={"name": out.stem[:200]})
    save_rig(found, out, notes)
    return Calibration(found, out, seconds)


def _starting_rig(rig: RigLike | None) -> Rig:
    """The reference motor's limit is no choice of the user's, even in a copy of its file."""
    reference, given = load_rig(), load_rig(rig or "reference")
    is_inherited = (given.name, given.cart.max_load) == (reference.name, reference.cart.max_load)
    if not is_inherited or rig == "reference":
        return given
    return given.model_copy(update={"cart": given.cart.model_copy(update={"max_load": None})})


def _rough_rig(given: Rig, step_test: StepTest, rescale: bool) -> Rig:
    if coasts(step_test):
        raise BoardFault(Fault.COASTS)
    motor, swing = fit_motor(step_test), fit_swing(step_test)
    if motor is None:
        raise DeviceFault(
            "The cart does not follow its motor evenly. Check the belt, the pulley's screws and "
            "the bridge's wires with `rlrobot doctor`, then run again."
        )
    if swing is None:
        raise BoardFault(Fault.POLE_STUCK)
    # Gravity is a ruler: it fixes how far the pole swings for each metre that the cart moves.
    scale = abs(swing.response)
    is_scaled = 1 / SCALE_TOLERANCE < scale < SCALE_TOLERANCE
    if not is_scaled and not rescale:
        raise BadInput(
            f"The pole swings {scale:.2f} times as far as the rig's encoder figures say, so "
            "counts_per_m or counts_per_rev is wrong. Check the pole's with `rlrobot doctor`, "
            "and set the cart's by giving --travel-m."
        )
    length_m = GRAVITY_M_S2 / swing.frequency_rad_s**2
    coupling_m = min(given.pole.coupling_m, 0.5 * length_m)
    inertia = 1 - coupling_m / length_m  # A hanging pole takes no part in a quick push.
    rough = _changed(
        given.model_copy(update={"uncertainty": type(given.uncertainty)()}),
        **{name: figure * inertia for name, figure in motor._asdict().items()},
        frequency_rad_s=swing.frequency_rad_s,
        coupling_m=coupling_m,
        delay_s=step_test.delay_s,
    )
    return rough if is_scaled else _rescaled(rough, given.cart.counts_per_m / scale)


def _span(cart: SerialCart, rig: Rig, longest_m: float) -> int:
    """Home, on a rail of any length, and give the counts from switch to switch."""
    longest = round(longest_m * rig.cart.counts_per_m)
    limits = limits_of(rig, HOMING_PERIOD_S)
    cart.configure(limits._replace(shortest_span=0, longest_span=longest))
    cart.home()
    return cart.board.survey().span


def _rescaled(rig: Rig, counts_per_m: float) -> Rig:
    """The same cart, with its encoder's counts worth another length."""
    cart, stretch = rig.cart, rig.cart.counts_per_m / counts_per_m
    return _changed(
        rig,
        counts_per_m=counts_per_m,
        gain_m_s2=cart.gain_m_s2 * stretch,
        friction_m_s2=cart.friction_m_s2 * stretch,
        bias_m_s2=cart.bias_m_s2 * stretch,
    )


def _changed(rig: Rig, **figures: float) -> Rig:
    tables = rig.model_dump()
    for table in ("cart", "pole", "link"):
        for name in tables[table].keys() & figures:
            tables[table][name] = float(f"{figures[name]:.5g}")
    return Rig.checked(tables, "the figures that were measured")
