"""`test`: a robot's acceptance tests, run by pytest."""
# ruff: noqa: PT028

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from rlrobot.control.operation import is_simulated
from rlrobot.errors import BadInput, RlrobotError
from rlrobot.files.outputs import check_output
from rlrobot.link.ports import Port
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.robot import Check, robot_for
from rlrobot.workflows.doctor import Diagnosis

if TYPE_CHECKING:
    import pytest

# No setting, conftest.py or plugin of the user's may reorder, skip or parallelize these tests.
ALONE = {"PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
OPTIONS = (
    *("-c", os.devnull, "--noconftest", "--import-mode=importlib", "--assert=plain"),
    *("-pno:terminal", "-pno:capture", "-pno:cacheprovider", "-pno:faulthandler"),
)


def test(
    port: str,
    *,
    rig: PathLike | None = None,
    junit_xml: PathLike | None = None,
    yes: bool = False,
    force: bool = False,
    monitor: Monitor | None = None,
) -> Diagnosis:
    """It drives the robot at full speed. On a real port it first waits for Enter, unless `yes`."""
    if not find_spec("pytest"):
        raise BadInput("The tests need pytest. Install it with: pip install 'rlrobot[test]'")
    import pytest

    from rlrobot import hil

    if is_simulated(port):
        raise BadInput("The port sim has no board to test. Use emu://.")
    if not isinstance(rig, str | os.PathLike | None):
        raise BadInput("The tests take a rig by its name or its file.")
    suite = robot_for(rig).hardware_tests(rig).suite
    given = [f"--rootdir={suite.parent}", f"--confcutdir={suite.parent}", f"--port={port}"]
    given += [f"--rig={rig}"] * bool(rig) + ["--yes"] * yes
    if junit_xml is not None:
        if not _is_report(Path(junit_xml)):
            check_output(Path(junit_xml), force)
        given += [f"--junit-xml={junit_xml}", "-ojunit_suite_name=rlrobot"]
    Port(port).close()  # A port that cannot be opened is bad input, and no finding.

    witness = _Witness(monitor or Monitor())
    with patch.dict(os.environ, ALONE):
        status = pytest.main([*OPTIONS, *given, str(suite)], plugins=[hil, witness])
    if isinstance(witness.ending, pytest.exit.Exception):
        raise BadInput(witness.ending.msg)
    if witness.ending:
        raise witness.ending
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise RlrobotError(f"pytest could not run the tests: {status!r}.")
    return Diagnosis(status == pytest.ExitCode.OK, witness.checks)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest collects it where it is imported.


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'<testsuite name="rlrobot"' in file.read(500)


class _Witness:
    """A pytest plugin that makes a `Check` of each test."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self.checks: list[Check] = []
        self.ending: BaseException | None = None

    def pytest_configure(self, config: "pytest.Config") -> None:
        from rlrobot.hil import PERSON

        config.stash[PERSON] = self._monitor

    def pytest_runtest_makereport(self, item: "pytest.Item", call: "pytest.CallInfo[Any]") -> None:
        import pytest

        name = item.name.removeprefix("test_").replace("_", " ")
        if call.excinfo:
            is_skipped = call.excinfo.errisinstance(pytest.skip.Exception)
            check = Check(name, "skipped" if is_skipped else "failed", str(call.excinfo.value))
        elif call.when == "call":
            check = Check(name, "ok", "; ".join(f"{k}: {v}" for k, v in item.user_properties))
        else:
            return
        self.checks.append(check)
        self._monitor.note(f"{name}: {check.result}")

    def pytest_keyboard_interrupt(self, excinfo: "pytest.ExceptionInfo[BaseException]") -> None:
        self.ending = excinfo.value
