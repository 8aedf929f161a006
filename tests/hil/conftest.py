"""With --port, the tests that take the `port` fixture run on that cart. The rest are skipped."""

import pytest

from rlrobot.link.build import harness_program
from tests.hil.bench import toolchain


def pytest_runtest_setup(item):
    if not item.config.getoption("port"):
        with toolchain():
            harness_program()
    elif "port" not in item.fixturenames:
        pytest.skip("needs the emulator's injected faults, or its truth")
