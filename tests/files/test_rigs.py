import pytest

from rlrobot import BadInput, load_rig
from rlrobot.files.outputs import check_output
from rlrobot.rig import Uncertainty
from rlrobot.robots.pendulum.rig_files import save_rig


@pytest.mark.parametrize("name", ["reference", "ini"])
def test_a_saved_rig_loads_as_it_was(tmp_path, name):
    changes = {"uncertainty": Uncertainty(drag_per_s=1.25), "name": 'my "cart"\n'}
    rig = load_rig(name).model_copy(update=changes)
    save_rig(rig, tmp_path / "rig.toml")
    assert load_rig(tmp_path / "rig.toml") == rig


def test_a_note_is_its_figures_comment_and_stays_one(tmp_path):
    path = tmp_path / "rig.toml"
    save_rig(load_rig(), path, {"travel_m": "measured\nmax_load = 1"})
    assert "travel_m = 0.7 # measured max_load = 1\n" in path.read_text()
    assert load_rig(path) == load_rig()


def test_a_rig_file_is_replaced_only_by_force(tmp_path):
    path = tmp_path / "rig.toml"
    check_output(path, force=False)
    save_rig(load_rig(), path)
    check_output(path, force=True)
    with pytest.raises(BadInput, match="--force"):
        check_output(path, force=False)
