"""With --port, the tests that take the `port` fixture run on that cart. The rest are skipped."""

import pytest

import rlrobot
from rlrobot.devices.serial_cart import SerialCart
from tests.hil.bench import rig_file, toolchain


class Person(rlrobot.Monitor):
    """Speaks past pytest's capture."""

    def __init__(self, config):
        self._plugins = config.pluginmanager

    def instruct(self, message):
        with self._plugins.getplugin("capturemanager").global_and_fixture_disabled():
            print(f"\n{message}", flush=True)

    def confirm(self, message):
        capture = self._plugins.getplugin("capturemanager")
        capture.suspend_global_capture(in_=True)
        try:
            super().confirm(message)
        finally:
            capture.resume_global_capture()


def pytest_runtest_setup(item):
    if item.config.getoption("port") and "port" not in item.fixturenames:
        pytest.skip("needs the emulator's injected faults, or its truth")


@pytest.fixture(scope="session")
def person(pytestconfig):
    if not pytestconfig.getoption("port"):
        return rlrobot.Monitor()
    person = Person(pytestconfig)
    if not pytestconfig.getoption("yes"):
        person.confirm("The cart will run at full speed. Put it mid-rail and clear its sweep.")
    return person


@pytest.fixture(scope="session")
def rig(pytestconfig, tmp_path_factory):
    if pytestconfig.getoption("port"):
        return pytestconfig.getoption("rig")
    return rig_file(tmp_path_factory.mktemp("rig"), travel_m=0.4)


@pytest.fixture
def port(pytestconfig, rig, person):
    return pytestconfig.getoption("port") or f"emu://?rig={rig}"


@pytest.fixture
def cart(port, rig, person):
    """Freshly opened, real or emulated. It needs no hand to start."""
    with toolchain():
        cart = SerialCart(port, rlrobot.load_rig(rig), 0.02, start="hanging")
    with cart:
        yield cart
