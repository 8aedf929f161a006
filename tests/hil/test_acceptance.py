"""That the acceptance tests fail on a cart that is wrong, and what the plugin gives users."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import rlrobot
from tests.hil.bench import rig_file

EXAMPLE = Path(__file__).parents[2] / "examples" / "test_my_cart.py"
USERS_TESTS = """
import pytest

worlds = []

@pytest.mark.needs("a long rail", lambda rig: rig.cart.travel_m > 5)
def test_on_a_long_rail(cart):
    raise NotImplementedError

@pytest.mark.parametrize("ending", [AssertionError, pytest.skip.Exception, KeyboardInterrupt])
def test_ends_while_driving(cart, world, ending):
    worlds.append(world)
    cart.reset()
    for _ in range(5):
        cart.step((0.3,))
    assert world.duty
    world.watch = lambda: print("duty", world.duty, file=open("duty", "w"))
    raise ending()

@pytest.fixture(autouse=True)
def earlier_motors_are_off():
    if any(world.duty for world in worlds):
        pytest.exit("a motor was left on")
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "-pno:cacheprovider", *arguments]
    return subprocess.run(
        command, cwd=folder, text=True, capture_output=True, stdin=subprocess.DEVNULL
    )


@pytest.mark.parametrize(
    ("keys", "believed", "test", "cause"),
    [
        ("dead=stop", {}, "stop button", "never opened"),
        ("dead=switch-b", {}, "end switch", "never opened"),
        ("corrupt=0.01", {}, "link", "damaged"),
        ("coasts=true", {}, "homing", "coasts"),
        ("", {"travel_m": 0.685}, "travel", "calibrate"),
    ],
)
def test_nothing_harsher_runs_once_a_cart_fails(cli, tmp_path, keys, believed, test, cause):
    rig = rig_file(tmp_path, **believed)
    done = cli("test", "--port", f"emu://?{keys}", "--rig", rig, "--junit-xml", "r.xml", "--json")
    checks = done.json["checks"]
    (failed,) = [check for check in checks if check["result"] == "failed"]
    assert (done.status, test in failed["name"], cause in failed["detail"]) == (1, True, True)
    assert {check["result"] for check in checks[checks.index(failed) + 1 :]} == {"skipped"}
    report = ElementTree.parse("r.xml").find("testsuite")
    assert int(report.get("failures")) + int(report.get("errors")) == 1
    assert int(report.get("tests")) == len(checks)


def test_a_rig_with_another_pole_and_motor_fails(tmp_path):
    true = rlrobot.load_rig()
    motor = {key: 2.2 * getattr(true.cart, key) for key in ("drag_per_s", "gain_m_s2")}
    rig = rig_file(tmp_path, frequency_rad_s=0.85 * true.pole.frequency_rad_s, **motor)
    failed = rlrobot.test("emu://", rig=rig).failed
    assert any("frequency_rad_s" in check.detail for check in failed)
    assert any("braking" in check.name for check in failed)


def test_a_real_cart_is_not_opened_without_consent(monkeypatch):
    class Absent(rlrobot.Monitor):
        def confirm(self, message):
            raise rlrobot.BadInput("Pass --yes.")

    monkeypatch.setattr("rlrobot.hil.is_emulated", lambda port: False)
    monkeypatch.setattr("rlrobot.link.board.Board.send", lambda *_: pytest.fail("it spoke"))
    with pytest.raises(rlrobot.BadInput, match="--yes"):
        rlrobot.test("emu://", monitor=Absent())


def test_bad_input_runs_nothing_and_replaces_nothing(cli):
    Path("notes.xml").write_text("mine")
    for options, cause in [
        (("--port", "sim"), "emu://"),
        (("--port", "emu://?flop=1"), "flop"),
        (("--port", "emu://", "--rig", "none.toml"), "none.toml"),
        (("--port", "emu://", "--junit-xml", "notes.xml"), "--force"),
    ]:
        done = cli("test", *options)
        assert (done.status, cause in done.err) == (2, True)
    assert Path("notes.xml").read_text() == "mine"


def test_the_example_passes(tmp_path):
    (tmp_path / EXAMPLE.name).write_text(EXAMPLE.read_text())
    assert "3 passed" in run_pytest(tmp_path, "-p", "rlrobot.hil").stdout


def test_the_motor_is_stopped_however_a_test_ends(tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TESTS)
    out = run_pytest(tmp_path, "-p", "rlrobot.hil").stdout
    assert "1 failed, 2 skipped" in out
    assert "It needs a long rail" in out
    assert "KeyboardInterrupt" in out
    assert float((tmp_path / "duty").read_text().split()[1]) == 0


def test_a_run_that_does_not_ask_for_the_plugin_has_none_of_it(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import sys\ndef test(): assert 'rlrobot' not in sys.modules"
    )
    assert "1 passed" in run_pytest(tmp_path).stdout
