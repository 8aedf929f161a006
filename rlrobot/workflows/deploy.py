"""`deploy`: run a controller on a device: simulated, emulated or real."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from rlrobot.control.loop import control
from rlrobot.control.operation import Operation, RecordingPlan, WatchedPlant, open_device
from rlrobot.control.pairing import ControllerLike, Pairing
from rlrobot.errors import BadInput
from rlrobot.files.recordings import check_recording_output
from rlrobot.learning.episodes import Budget
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.results import Result
from rlrobot.robot import Connection
from rlrobot.settings import ParametersLike
from rlrobot.tasks.task import RobotTask, Task

TAKEOVER_S = 3.0  # A failure this soon after a hand lets go is put down to the hand.
ATTEMPTS_FROM_A_HAND = 3


class Deployment(Result):
    inlined: ClassVar[tuple[str, ...]] = ("diagnostics",)

    outcome: Literal["completed", "fell", "fault"]
    seconds: float
    balanced_seconds: float  # Less than `seconds` where the goal had first to be reached.
    missed_ticks: int
    bad_frames: int
    attempts: int
    fault: str | None
    interrupted: bool
    recording: Path | None
    diagnostics: dict[str, float]


def deploy(
    policy: ControllerLike,
    port: str,
    *,
    rig: ParametersLike | None = None,
    seconds: float = 60.0,
    record: PathLike | None = None,
    onboard: bool = False,
    yes: bool = False,
    force: bool = False,
    allow_unfit: bool = False,
    task: Task[Any] | None = None,
    monitor: Monitor | None = None,
) -> Deployment:
    """Run `policy` for `seconds`, or until a fall, a fault or Ctrl-C. The motors are then off.

    On a real port it first waits for Enter, unless `yes`. With `onboard` the board runs the
    policy, after being flashed if it holds another, and the host only watches.
    """
    monitor = monitor or Monitor()
    pairing = Pairing.of(policy, task, {"rig": rig})
    robot, learned = pairing.task, pairing.policy
    if not isinstance(robot, RobotTask):
        raise BadInput(f"This policy is for '{robot.name}', which has no robot to deploy it on.")
    if learned and not allow_unfit:
        learned.check_fit_to_deploy()
    if not seconds > 0:
        raise BadInput(f"--seconds must be above 0, not {seconds}.")
    operation = Operation(monitor, seconds)
    if record is not None:
        check_recording_output(Path(record), force)
        options = robot.options.model_dump(mode="json")
        about = {"task": robot.name, "port": port, "onboard": onboard, "options": options}
        operation.recording = RecordingPlan(Path(record), about, force)
    connection = Connection(port, monitor, learned.commands if learned else None, learned, onboard)
    rules, law, attempts, fell = robot.rules(), pairing.law(), 1, False

    def drive(plant: WatchedPlant) -> None:
        nonlocal attempts, fell
        scenario = robot.scenario(plant, robot.at_least(seconds), rules)
        while True:
            ended = control(scenario, law, Budget(1), robot.measures)["terminated"][0]
            failed = bool(ended) or not robot.held_s(rules, operation.episode_s)
            by_hand = plant.device.starts_by_hand and operation.episode_s <= TAKEOVER_S
            if not (failed and by_hand and attempts < ATTEMPTS_FROM_A_HAND):
                fell = failed
                return
            attempts += 1
            monitor.instruct("It fell as it took over. Trying again: let go at the cue.")

    operation.run(lambda: open_device(robot, connection), drive, yes)
    diagnostics = dict(operation.diagnostics)
    return Deployment(
        outcome="fault" if operation.fault else "fell" if fell else "completed",
        seconds=operation.episode_s,
        balanced_seconds=round(robot.held_s(rules, operation.episode_s), 6),
        missed_ticks=operation.missed_ticks,
        bad_frames=int(diagnostics.pop("bad_frames", 0)),
        attempts=attempts,
        fault=operation.fault,
        interrupted=operation.interrupted,
        recording=operation.recorded,
        diagnostics=diagnostics,
    )
