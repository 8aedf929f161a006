"""`deploy`: run a policy on a device. One code path serves a simulator, an emulator and a cart."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from rlrobot.devices.protocol import Device, Reading
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.files.policies import PolicyLike
from rlrobot.files.recordings import Recorder, check_recording_output
from rlrobot.paths import PathLike
from rlrobot.policy import Controller
from rlrobot.rig import RigLike
from rlrobot.tasks.environment import Rules
from rlrobot.robots.pendulum.swing_rules import GetUpright
from rlrobot.tasks.task import RobotTask, Task
from rlrobot.robots.pendulum.connecting import fit_cart
from rlrobot.monitor import Monitor
from rlrobot.control.realtime import short_garbage_collections
from rlrobot.robots.pendulum.lqr import policy_or_yardstick

REPORT_EVERY_S = 0.25
TAKEOVER_S = 3.0
ATTEMPTS_FROM_A_HAND = 3


@dataclass
class Deployment:
    outcome: Literal["completed", "fell", "fault"] = "completed"
    seconds: float = 0.0
    balanced_seconds: float = 0.0  # Less than `seconds` where the pole had to be swung up.
    missed_ticks: int = 0
    bad_frames: int = 0
    attempts: int = 1
    fault: str | None = None
    interrupted: bool = False
    recording: Path | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        result = vars(self) | {"recording": self.recording and str(self.recording)}
        return {key: value for key, value in result.items() if key != "diagnostics"} | dict(
            self.diagnostics
        )


def deploy(
    policy: PolicyLike,
    port: str,
    *,
    rig: RigLike | None = None,
    seconds: float = 60.0,
    record: PathLike | None = None,
    onboard: bool = False,
    yes: bool = False,
    force: bool = False,
    allow_unfit: bool = False,
    task: Task[Any] | None = None,
    monitor: Monitor | None = None,
) -> Deployment:
    """Run `policy` for `seconds`, or until a fall, a fault or Ctrl-C. The motor is then off.

    On a real port it first waits for Enter, unless `yes`. With `onboard` the board runs the
    policy, after being flashed if it holds another, and the host only watches.
    """
    monitor = monitor or Monitor()
    policy = policy_or_yardstick(policy, rig)
    task = (task or policy.task()).changed({} if rig is None else {"rig": rig})
    policy.check_fits(task)
    if not isinstance(task, RobotTask):
        raise BadInput(f"This policy is for '{task.name}', which has no robot to deploy it on.")
    if not allow_unfit:
        policy.check_fit_to_deploy()
    if not seconds > 0:
        raise BadInput(f"--seconds must be above 0, not {seconds}.")
    if record is not None:
        check_recording_output(Path(record), force)

    run = Deployment()
    try:
        with ExitStack() as stack:
            device: Device
            if onboard:
                from rlrobot.robots.pendulum.hardware.onboard import cart_holding

                device = cart_holding(policy, getattr(task, "rig", None), port, monitor)
            else:
                device = task.device(port, monitor.instruct)
            stack.callback(device.close)  # In case the recording is refused.
            stack.callback(_account, run, device)
            recorder = None
            if record is not None:
                about = {
                    "task": task.name,
                    "port": port,
                    "onboard": onboard,
                    "options": task.options.model_dump(mode="json"),
                }
                recorder = stack.enter_context(Recorder(Path(record), device.spec, about, force))
            stack.enter_context(device)  # Entered last, so that the motor is the first to stop.
            attempts = 1
            if isinstance(device, SerialCart):
                if not onboard:
                    fit_cart(device, policy)
                attempts = ATTEMPTS_FROM_A_HAND if device.start == "upright" else 1
            if device.is_physical and not yes:
                monitor.confirm("The robot is about to move. Clear the space that it sweeps.")
            controller = None if onboard else policy.controller()
            driver = _Driver(run, device, controller, task.rules(), recorder, monitor)
            with short_garbage_collections():
                driver.drive(seconds, attempts)
    except DeviceFault as fault:
        run.outcome, run.fault = "fault", str(fault)
    except KeyboardInterrupt:
        if not run.seconds:
            raise
        run.interrupted = True
    return run


@dataclass
class _Driver:
    run: Deployment
    device: Device
    controller: Controller | None  # None if the board has its own
    rules: Rules
    recorder: Recorder | None
    monitor: Monitor
    _began_s: float | None = None  # by the device's clock

    def drive(self, seconds: float, attempts: int) -> None:
        """A fall just after the hand lets go is put down to the hand, while attempts are left."""
        run = self.run
        while self._falls_within(seconds):
            if run.attempts == attempts or run.seconds > TAKEOVER_S:
                run.outcome = "fell"
                return
            run.attempts += 1
            self.monitor.instruct("It fell as it took over. Trying again: let go at the cue.")

    def _falls_within(self, seconds: float) -> bool:
        run, device, spec = self.run, self.device, self.device.spec
        report_ticks = math.ceil(REPORT_EVERY_S / spec.period_s)
        reading = device.reset()
        if self.controller:
            self.controller.reset()
        self.rules.begin(reading.sensors)
        self._began_s = reading.time_s if self._began_s is None else self._began_s
        offset_s = reading.time_s - self._began_s
        run.seconds = run.balanced_seconds = 0.0
        elapsed, ticks, failed = 0, 1, False
        while not failed and run.seconds < seconds:
            command = self.controller.step(reading.sensors, ticks) if self.controller else ()
            earlier, reading = reading, device.step(command)
            if self.recorder:
                self.recorder.add_step(device, offset_s + run.seconds, earlier, reading)
                run.recording = self.recorder.path
            ticks = spec.ticks_between(earlier, reading)
            elapsed += ticks
            run.missed_ticks += ticks - 1
            run.seconds = round(elapsed * spec.period_s, 6)
            reward, failed = self.rules.judge(reading.sensors)
            is_down = isinstance(self.rules, GetUpright) and reward < 0
            balanced_s = run.balanced_seconds + ticks * spec.period_s
            run.balanced_seconds = 0.0 if is_down else round(balanced_s, 6)
            if elapsed % report_ticks < ticks:
                self.monitor.progress(run.seconds, seconds, self._status(reading))
        device.stop()
        if self.recorder:
            self.recorder.add_stop(offset_s + run.seconds, reading)
        return failed or not run.balanced_seconds

    def _status(self, reading: Reading) -> str:
        spec = self.device.spec
        channels = (*spec.sensors[:2], *spec.commands[:1])
        values = (*reading.sensors[:2], *reading.applied[:1])
        shown = [f"{each.name} {value:+.3f}" for each, value in zip(channels, values, strict=True)]
        shown.append(f"missed {self.run.missed_ticks}")
        if isinstance(self.device, SerialCart):
            stats = self.device.stats
            shown.append(f"bad {stats.bad_frames}  load {stats.motor_load:.2f}")
        return "  ".join(shown)


def _account(run: Deployment, device: Device) -> None:
    run.diagnostics = device.diagnostics()
    run.bad_frames = int(run.diagnostics.pop("bad_frames", 0))
