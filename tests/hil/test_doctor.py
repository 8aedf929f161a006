"""`doctor` on miswired carts. It must name the part, and move nothing once a check has failed."""

import pytest

import rlrobot
from benchmarks._emulated import Notes
from rlrobot.link.build import firmware_hex
from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig
from rlrobot.robots.pendulum.hardware import self_test
from tests.hil.bench import rig_file, toolchain


@pytest.fixture
def examine(monkeypatch):
    """The checks that failed, and whether the motor was ever driven."""
    duties, run = [], EmulatedRig.run
    monkeypatch.setattr(EmulatedRig, "run", lambda w, s: (duties.append(w.duty), run(w, s))[1])
    for name, shorter in {"PATIENCE_S": 2.0, "LINK_TICKS": 50, "REST_S": 0.3}.items():
        monkeypatch.setattr(self_test, name, shorter)

    def examine(keys):
        with toolchain():
            failed = rlrobot.doctor(f"emu://?{keys}", monitor=Notes()).failed
        return {check.name: check.detail for check in failed}, any(duties)

    return examine


def test_a_sound_cart_passes_in_order(cli):
    finished = cli("doctor", "--port", "emu://?flip=motor,pole,switches&jitter_s=0.004", "--json")
    assert (finished.status, finished.json["ok"]) == (0, True)
    names = [check["name"] for check in finished.json["checks"] if check["result"] == "ok"]
    assert (len(names), names[4], names[-1]) == (10, "stop button", "motor")


@pytest.mark.parametrize(
    ("keys", "causes"),
    [
        ("dead=stop", {"stop button": "A2 never opened"}),
        ("cut=stop,switch-b", {"stop button": "A2 is open", "first switch": "A1 is open"}),
        (
            "dead=switch-b,cart,pole",
            {"second switch": "A1", "cart encoder": "D2 and D3", "pole encoder": "D4 and D5"},
        ),
        ("corrupt=0.005&delay_s=0.03", {"link": "USB cable", "delay": "latency timer"}),
    ],
)
def test_each_failure_is_named_and_the_motor_stays_off(examine, keys, causes):
    failed, moved = examine(keys)
    assert failed.keys() == causes.keys()
    assert all(cause in failed[name] for name, cause in causes.items())
    assert not moved


def test_one_turn_shows_a_wrong_count(examine, tmp_path):
    failed, _ = examine(f"rig={rig_file(tmp_path, counts_per_rev=1000)}")
    assert "gave 1,000 counts" in failed["pole encoder"]


def test_a_dead_motor_and_a_firmware_for_the_other_bridge(examine):
    assert "supply" in examine("dead=motor")[0]["motor"]
    with toolchain():
        assert "--bridge" in examine(f"bridge=two-pwm&firmware={firmware_hex()}")[0]["motor"]


def test_no_port_and_no_firmware(cli, monkeypatch):
    monkeypatch.setattr("rlrobot.link.board.BOOT_S", 0.2)
    finished = cli("doctor", "--port", "/dev/no-such-board")
    assert (finished.status, finished.out.count("skipped")) == (2, 9)
    finished = cli("doctor", "--port", "emu://?boot_s=1")
    assert finished.status == 1
    assert "rlrobot flash" in finished.err
