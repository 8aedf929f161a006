"""`deploy`: run a policy on a device. One code path serves a simulator, an emulator and a cart."""

import math
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from rlrobot.devices.protocol import Device
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.files.policies import PolicyLike, load_policy
from rlrobot.files.recordings import Recorder, check_recording_output
from rlrobot.paths import PathLike
from rlrobot.policy import Controller
from rlrobot.rig import RigLike
from rlrobot.tasks.environment import Rules
from rlrobot.tasks.task import RobotTask, Task
from rlrobot.workflows.experiment import given_settings
from rlrobot.workflows.monitor import Monitor

REPORT_EVERY_S = 0.25


@dataclass
class Deployment:
    outcome: Literal["completed", "fell", "fault"] = "completed"
    balanced_seconds: float = 0.0
    missed_ticks: int = 0
    bad_frames: int = 0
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
    yes: bool = False,
    force: bool = False,
    task: Task[Any] | None = None,
    monitor: Monitor | None = None,
) -> Deployment:
    """Run `policy` for `seconds`, or until a fall, a fault or Ctrl-C. The motor is then off.

    On a real port it first waits for Enter, unless `yes`.
    """
    monitor = monitor or Monitor()
    policy = load_policy(policy)
    task = (task or policy.task()).changed(given_settings({"rig": rig}))
    if not isinstance(task, RobotTask):
        raise BadInput(f"This policy is for '{task.name}', which has no robot to deploy it on.")
    if not seconds > 0:
        raise BadInput(f"--seconds must be above 0, not {seconds}.")
    if record is not None:
        check_recording_output(Path(record), force)

    run = Deployment()
    try:
        with ExitStack() as stack:
            device = task.device(port, monitor.instruct)
            stack.callback(_account, run, device)
            recorder = None
            if record is not None:
                about = {
                    "task": task.name,
                    "port": port,
                    "options": task.options.model_dump(mode="json"),
                }
                recorder = stack.enter_context(Recorder(Path(record), device.spec, about))
            stack.enter_context(device)  # Entered last, so that the motor is the first to stop.
            if device.is_physical and not yes:
                monitor.confirm("The robot is about to move. Clear the space that it sweeps.")
            _control(run, device, policy.controller(), task.rules(), seconds, recorder, monitor)
    except DeviceFault as fault:
        run.outcome, run.fault = "fault", str(fault)
    except KeyboardInterrupt:
        if not run.balanced_seconds:
            raise
        run.interrupted = True
    return run


def _control(
    run: Deployment,
    device: Device,
    controller: Controller,
    rules: Rules,
    seconds: float,
    recorder: Recorder | None,
    monitor: Monitor,
) -> None:
    spec = device.spec
    report_ticks = math.ceil(REPORT_EVERY_S / spec.period_s)
    reading = device.reset()
    rules.begin(reading.sensors)
    elapsed, ticks, failed = 0, 1, False
    while not failed and run.balanced_seconds < seconds:
        earlier, reading = reading, device.step(controller.step(reading.sensors, ticks))
        if recorder:
            recorder.add(run.balanced_seconds, earlier.sensors, reading.applied)
            run.recording = recorder.path
        ticks = spec.ticks_between(earlier, reading)
        elapsed += ticks
        run.missed_ticks += ticks - 1
        run.balanced_seconds = round(elapsed * spec.period_s, 6)
        _, failed = rules.judge(reading.sensors)
        if elapsed % report_ticks < ticks:
            monitor.progress(run.balanced_seconds, seconds, _status(device, reading.sensors, run))
    device.stop()
    if failed:
        run.outcome = "fell"
    if recorder:
        recorder.add(run.balanced_seconds, reading.sensors, (0.0,) * len(spec.commands))


def _status(device: Device, sensors: tuple[float, ...], run: Deployment) -> str:
    channels = zip(device.spec.sensors[:2], sensors, strict=False)
    shown = "  ".join(f"{channel.name} {value:+.3f}" for channel, value in channels)
    return f"{shown}  missed {run.missed_ticks}"


def _account(run: Deployment, device: Device) -> None:
    run.diagnostics = device.diagnostics()
    run.bad_frames = int(run.diagnostics.pop("bad_frames", 0))
