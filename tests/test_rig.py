import pytest

from rlrobot import BadInput, load_rig
from rlrobot.paths import SIM

REFERENCE = (SIM / "rigs" / "reference.toml").read_text()


def rig_from(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mine.toml"
    path.write_bytes(text.encode(encoding))
    return load_rig(path)


def test_derived_figures():
    rig = load_rig("Reference")
    assert rig.cart.dead_band == pytest.approx(1.4 / 15.5)
    assert rig.cart.speed_m_s(1.0) == pytest.approx(14.1 / 22)
    assert rig.pole.length_m == pytest.approx(0.334, abs=1e-3)


def test_a_file_as_windows_saves_it(tmp_path):
    text = REFERENCE.replace("[cart]", "[Cart]").replace("travel_m", "TRAVEL_M")
    assert rig_from(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig") == load_rig()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("drag_per_s", "drag_per_sec", "Did you mean 'cart.drag_per_s'"),
        ("travel_m = 0.70", "travel_m = -1", "cart.travel_m = -1"),
        ("travel_m = 0.70", "travel_m = 70", "cart.travel_m = 70"),
        ("travel_m = 0.70", "travel_m = nan", "finite"),
        ("travel_m = 0.70", "travel_m = true", "true and false"),
        ("travel_m = 0.70", "travel_m = 0,70", "a point in decimals"),
        ("friction_m_s2 = 1.4", "friction_m_s2 = 16", "cannot move"),
        ("coupling_m = 0.005", "coupling_m = 0.4", "coupling_m must be under"),
        ("[link]", "[uncertainty]\ngain_m_s2 = 20\n[link]", "uncertainty.gain_m_s2"),
        ("delay_s = 0.006", "", "'link.delay_s' is missing"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        rig_from(tmp_path, REFERENCE.replace(old, new))


def test_a_misspelt_name():
    with pytest.raises(BadInput, match="Did you mean 'israilov'"):
        load_rig("israelov")
