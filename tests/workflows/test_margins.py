import pytest
from PIL import Image

import rlrobot
from rlrobot import BadInput, load_policy
from rlrobot.control.margins import Margin


def test_the_range_is_the_unbroken_one_about_the_rig():
    def margin(nominal):
        values, rates = [0, 0.01, 0.02, 0.03, 0.04, 0.05], [1, 0.9, 0.95, 1, 0.2, 1]
        delay = "delay_s", "delay", "ms", 1000
        return Margin(parameter=delay, nominal=nominal, values=values, success_rates=rates)

    assert str(margin(0.03)) == "delay: 20 to 30 ms (the rig has 30 ms)"
    assert "50 to 50 ms or more" in str(margin(0.05))
    assert margin(0.01).holds is None


def test_margins_end_where_physics_says_they_must(cli, policy_file):
    result = cli(
        "eval", policy_file, "--margins", "m.png", "--episodes", 20, "--seconds", 10, "--json"
    ).json
    assert (result["episodes"], Image.open(result["picture"]).format) == (20, "PNG")
    margins = result["margins"]
    assert list(margins) == ["delay_s", "gain_m_s2", "friction_m_s2", "frequency_rad_s"]
    for margin in margins.values():
        assert margin["holds"][0] < margin["nominal"] < margin["holds"][1]
        assert min(margin["success_rates"]) < 0.2

    push, tilt = result["limits"]["push_rad_s"], result["limits"]["tilt_deg"]
    # At full duty, the linear model's bounds are 1.40 rad/s and 14.8 degrees.
    assert 0.9 * push["lqr"] < push["limit"] < 1.4
    assert 10 < 0.9 * tilt["lqr"] < tilt["limit"] < 14.8

    policy = load_policy(policy_file)
    cart, duty = policy.rig.cart, policy.options["catch_duty"]
    # Beyond these, a push does not move the cart.
    assert margins["gain_m_s2"]["holds"][0] > cart.friction_m_s2 / duty
    assert margins["friction_m_s2"]["holds"][1] < cart.gain_m_s2 * duty


def test_a_policy_that_fails_on_the_rig_has_no_margin(policy_file, tmp_path):
    policy = load_policy(policy_file)
    for stage in policy.stages:
        stage.weights[:] = 0.0
    result = rlrobot.margins(policy, episodes=2, out=tmp_path / "m.svg")
    assert [margin.holds for margin in result.margins.values()] == [None] * 4
    assert "no margin" in result.path.read_text()


def test_bad_input_is_named(policy_file):
    with pytest.raises(BadInput, match=r"end its name in \.png"):
        rlrobot.margins(policy_file, out="margins.npz")
    with pytest.raises(BadInput, match="textbook cart offers none"):
        rlrobot.margins(rlrobot.train("classic", steps=1).policy)
