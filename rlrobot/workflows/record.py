"""`record`: log how a cart answers a test signal, or just its sensors."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrobot.devices.protocol import Device
from rlrobot.devices.simulated import SimulatedDevice
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.files.recordings import MOST_MISSED, Recorder, check_recording_output
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.randomness import RandomGenerator
from rlrobot.rig import Rig, RigLike, load_rig
from rlrobot.robots.pendulum.dynamics import State
from rlrobot.robots.pendulum.identification.excitation import Excitation, swing_of
from rlrobot.robots.pendulum.simulator import CartSimulator, Randomization, Starts
from rlrobot.robots.pendulum.spec import cart_spec

PERIOD_S = 0.01
REPORT_EVERY_ROWS = 25
SWINGS_DEG = (10.0, 60.0)


@dataclass
class Recording:
    path: Path | None = None  # None if nothing was recorded.
    seconds: float = 0.0
    homing_seconds: float = 0.0  # With the time that the pole took to come to rest.
    rows: int = 0
    farthest_m: float = 0.0
    widest_swing_rad: float = 0.0
    missed_ticks: int = 0
    bad_frames: int = 0
    fault: str | None = None
    interrupted: bool = False

    def as_json(self) -> dict[str, Any]:
        figures = {key: value for key, value in vars(self).items() if key != "path"}
        outcome = "fault" if self.fault else "completed"
        return {"recording": self.path and str(self.path), "outcome": outcome} | figures


def record(
    port: str,
    *,
    out: PathLike,
    rig: RigLike | None = None,
    seconds: float = 8.0,
    motor_off: bool = False,
    duty: float = 0.6,
    swing_deg: float = 35.0,
    yes: bool = False,
    force: bool = False,
    monitor: Monitor | None = None,
) -> Recording:
    """Home, then drive in steps of up to `duty` under the hanging pole. The motor is then off.

    With `motor_off` nothing moves, not even to home. Otherwise a real port first waits for Enter,
    unless `yes`.
    """
    monitor = monitor or Monitor()
    rig = load_rig("reference" if rig is None else rig)
    _check(rig, seconds, duty, swing_deg)
    check_recording_output(Path(out), force)
    swing_rad = math.radians(swing_deg)
    excitation = None if motor_off else Excitation(rig, duty, swing_rad)
    options = {"rig": rig.model_dump(mode="json"), "motor_off": motor_off}
    options |= {} if motor_off else {"duty": duty, "swing_deg": swing_deg}

    run = Recording()
    try:
        with ExitStack() as stack:
            about = {"task": "record", "port": port, "options": options}
            spec = cart_spec(rig, PERIOD_S)
            recorder = stack.enter_context(Recorder(Path(out), spec, about, force))
            # Entered last, so that the motor is the first to stop.
            device = stack.enter_context(_open(port, rig, motor_off, monitor.instruct))
            stack.callback(_account, run, device, recorder)
            if excitation and device.is_physical and not yes:
                monitor.confirm("The cart is about to move. Clear the rail, and let the pole hang.")
            _log(run, device, excitation, seconds, swing_rad, recorder, monitor)
    except DeviceFault as fault:
        run.fault = str(fault)
    except KeyboardInterrupt:
        if not run.rows:
            raise
        run.interrupted = True
    ticks = run.rows + run.missed_ticks
    if not run.fault and run.missed_ticks > MOST_MISSED * ticks:
        run.fault = (
            f"{run.missed_ticks:,} of {ticks:,} ticks were missed, too many to fit a motor to. "
            "Close busy programs, check the link with `rlrobot doctor`, and record again."
        )
    return run


def _check(rig: Rig, seconds: float, duty: float, swing_deg: float) -> None:
    if not seconds > 0:
        raise BadInput(f"--seconds must be above 0, not {seconds}.")
    if not rig.cart.dead_band < duty <= 1:
        raise BadInput(
            f"--duty is {duty}. It must be at most 1, and over the {rig.cart.dead_band:.3f} "
            "below which this rig's cart sticks."
        )
    if not SWINGS_DEG[0] <= swing_deg <= SWINGS_DEG[1]:
        raise BadInput(
            f"--swing-deg must be {SWINGS_DEG[0]:g} to {SWINGS_DEG[1]:g}, not {swing_deg}."
        )


def _open(port: str, rig: Rig, motor_off: bool, notify: Callable[[str], None]) -> Device:
    if port.lower() == "sim":
        hanging = Starts(spread=State(0.0, 0.0, 0.0, 0.0), centre=State(0.0, 0.0, math.pi, 0.0))
        simulator = CartSimulator.create(
            rig, PERIOD_S, Randomization(), hanging, RandomGenerator.seeded(0)
        )
        return SimulatedDevice(cart_spec(rig, PERIOD_S), simulator)
    from rlrobot.devices.serial_cart import SerialCart
    from rlrobot.robots.pendulum.hardware.idle_cart import IdleCart

    cart = IdleCart if motor_off else SerialCart
    return cart(port, rig, PERIOD_S, start="hanging", notify=notify)


def _log(
    run: Recording,
    device: Device,
    excitation: Excitation | None,
    seconds: float,
    swing_rad: float,
    recorder: Recorder,
    monitor: Monitor,
) -> None:
    first = reading = device.reset()
    run.homing_seconds = first.time_s
    while True:
        position_m, angle_rad = reading.sensors
        run.seconds = round(reading.time_s - first.time_s, 6)
        run.farthest_m = max(run.farthest_m, abs(position_m))
        run.widest_swing_rad = max(run.widest_swing_rad, abs(swing_of(angle_rad)))
        too_wide = excitation is not None and run.widest_swing_rad > swing_rad
        if ended := too_wide or run.seconds >= seconds:
            recorder.add_stop(run.seconds, reading)
        if too_wide:
            raise DeviceFault(
                f"The pole swung beyond {math.degrees(swing_rad):g} degrees, so the motor is off. "
                "If nothing touched it, record again with a lower --duty."
            )
        if ended:
            return
        duty = excitation.duty(run.seconds, *reading.sensors) if excitation else 0.0
        earlier, reading = reading, device.step((duty,))
        recorder.add_step(device, run.seconds, earlier, reading)
        run.missed_ticks += device.spec.ticks_between(earlier, reading) - 1
        if recorder.rows % REPORT_EVERY_ROWS == 0:
            status = f"position_m {position_m:+.3f}  angle_rad {angle_rad:+.3f}"
            monitor.progress(run.seconds, seconds, status)


def _account(run: Recording, device: Device, recorder: Recorder) -> None:
    run.rows, run.path = recorder.rows, recorder.path if recorder.rows else None
    run.bad_frames = int(device.diagnostics().get("bad_frames", 0))
