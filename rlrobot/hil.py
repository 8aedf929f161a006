"""The pytest plugin for hardware-in-the-loop tests: `pytest -p rlrobot.hil`.

It has no entry point, so a run that does not name it never loads it.
"""

from collections.abc import Iterator
from typing import Any

import pytest

from rlrobot.control.operation import STAND_CLEAR, is_simulated
from rlrobot.devices.protocol import Device
from rlrobot.errors import BadInput
from rlrobot.link.ports import is_emulated, with_keys
from rlrobot.monitor import Monitor
from rlrobot.robot import robot_for

PERSON = pytest.StashKey[Monitor]()
_VITAL_FAILURE = pytest.StashKey[str]()
MARKERS = (
    "emulated(**keys): add these keys to the emu:// address, and skip on a real port",
    "needs(what, has): skip, saying what the test needs, unless has(rig)",
    "vital: if this test fails, skip every later one that takes the port",
)


class Person(Monitor):
    """Speaks and listens past pytest's capture."""

    def __init__(self, config: pytest.Config) -> None:
        self._capture: Any = config.pluginmanager.getplugin("capturemanager")

    def instruct(self, message: str) -> None:
        with self._capture.global_and_fixture_disabled():
            print(f"\n{message}", flush=True)

    def confirm(self, message: str) -> None:
        self._capture.suspend_global_capture(in_=True)
        try:
            super().confirm(message)
        finally:
            self._capture.resume_global_capture()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rlrobot")
    group.addoption("--port", help="The cart's port. It will move. The default emulates --rig.")
    group.addoption("--rig", default="reference", help="A bundled rig's name, or a rig file.")
    group.addoption("--yes", action="store_true", help="Move it without waiting for Enter.")


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    if is_simulated(config.getoption("port") or ""):
        raise pytest.UsageError("The port sim has no board to test. Use emu://.")
    if _is_real(config) and config.getoption("numprocesses", None):
        raise pytest.UsageError("A cart can run one test at a time. Leave out -n.")


def pytest_runtest_setup(item: pytest.Item) -> None:
    names = getattr(item, "fixturenames", ())
    if _is_real(item.config) and ("world" in names or item.get_closest_marker("emulated")):
        pytest.skip("It needs the emulator.")
    if "port" in names and (failed := item.config.stash.get(_VITAL_FAILURE, None)):
        pytest.skip(f"Not safe to run, since {failed} failed.")


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    failed = call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception)
    if failed and item.get_closest_marker("vital"):
        item.config.stash[_VITAL_FAILURE] = item.name


@pytest.fixture(scope="session")
def rig(pytestconfig: pytest.Config) -> str:
    """The rig's name or file."""
    return str(pytestconfig.getoption("rig"))


@pytest.fixture(scope="session")
def person(pytestconfig: pytest.Config) -> Monitor:
    """Whoever is at the cart. On a real port, they have agreed that it may move."""
    is_real = _is_real(pytestconfig)
    is_captured = is_real and pytestconfig.pluginmanager.has_plugin("capturemanager")
    person = pytestconfig.stash.get(PERSON, Person(pytestconfig) if is_captured else Monitor())
    if is_real and not pytestconfig.getoption("yes"):
        try:
            person.confirm(f"The tests may drive the robot at full speed. {STAND_CLEAR}")
        except BadInput as error:
            pytest.exit(str(error), error.exit_status)
    return person


@pytest.fixture
def port(request: pytest.FixtureRequest, rig: str, person: Monitor) -> str:
    """The port's name, for a test that opens it itself."""
    for marker in request.node.iter_markers("needs"):
        what, has = marker.args
        if not has(robot_for(rig).hardware_tests(rig).rig):
            pytest.skip(f"It needs {what}, which this build lacks.")
    name: str = request.config.getoption("port") or with_keys("emu://", rig=str(rig))
    for marker in reversed(list(request.node.iter_markers("emulated"))):
        name = with_keys(name, **{key: str(value) for key, value in marker.kwargs.items()})
    return name


@pytest.fixture
def cart(port: str, rig: str, person: Monitor) -> Iterator[Device]:
    """Freshly opened, and not yet homed. Its motor is stopped however the test ends."""
    with robot_for(rig).hardware_tests(rig).open(port, person) as device:
        yield device


@pytest.fixture
def world(cart: Any) -> Any:
    """The emulated rig: its truth, and `inject(fault)`. On a real port the test is skipped."""
    return cart.port.world


def _is_real(config: pytest.Config) -> bool:
    return not is_emulated(config.getoption("port") or "emu://")
