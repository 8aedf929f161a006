"""`doctor`: a robot's self-test, from its port to its motor."""

from dataclasses import dataclass
from functools import partial

from rlrobot.control.operation import confirm_motion
from rlrobot.monitor import Monitor
from rlrobot.robot import Bench, Check, robot_for
from rlrobot.settings import ParametersLike


@dataclass(frozen=True)
class Diagnosis:
    ok: bool
    checks: list[Check]

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.result == "failed"]


def doctor(
    port: str,
    *,
    rig: ParametersLike | None = None,
    yes: bool = False,
    monitor: Monitor | None = None,
) -> Diagnosis:
    """It asks the person at the rig to press and turn things. The motor runs only if all passed."""
    monitor = monitor or Monitor()
    bench = Bench(port, rig, monitor, partial(confirm_motion, monitor=monitor, yes=yes))
    checks = robot_for(rig).self_test(bench)
    return Diagnosis(all(check.result != "failed" for check in checks), checks)
