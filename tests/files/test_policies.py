import json
from dataclasses import replace

import numpy as np
import pytest

from rlrobot import BadInput, load_policy, save_policy
from rlrobot.files.policies import check_policy_output


def rewritten(policy_file, tmp_path, change):
    with np.load(policy_file) as archive:
        arrays = dict(archive)
    header = json.loads(str(arrays["header"]))
    change(header, arrays)
    np.savez(tmp_path / "changed.npz", **arrays | {"header": json.dumps(header)})
    return tmp_path / "changed.npz"


def test_a_policy_survives_saving_whole(policy_file, tmp_path):
    save_policy(load_policy(policy_file), tmp_path / "copy")
    with np.load(policy_file) as first, np.load(tmp_path / "copy") as second:
        np.testing.assert_equal(dict(first), dict(second))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=99), "Upgrade rlrobot"),
        (lambda header, _: header.update(format="other"), "not an rlrobot policy"),
        (lambda header, _: header.update(observer="os.system"), "damaged"),
        (lambda header, _: header.update(discretizers=[]), "damaged"),
        (lambda _, arrays: arrays.pop("stage0.weights"), "damaged"),
        (lambda _, arrays: arrays["stage0.weights"].fill(np.nan), "damaged"),
        (lambda _, arrays: arrays["stage0.discretizer.bins"].fill(99), "damaged"),
        (lambda _, arrays: arrays.update({"stage0.actions": np.array([{}])}), "damaged"),
    ],
)
def test_an_inconsistent_file_is_refused(policy_file, tmp_path, change, message):
    with pytest.raises(BadInput, match=message):
        load_policy(rewritten(policy_file, tmp_path, change))


def test_damage_never_gives_another_policy(policy_file, tmp_path):
    whole, weights = policy_file.read_bytes(), load_policy(policy_file).stages[0].weights
    refused = 0
    for place in np.random.default_rng(0).integers(len(whole), size=60):
        flipped = whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            (tmp_path / "damaged.npz").write_bytes(damaged)
            try:
                loaded = load_policy(tmp_path / "damaged.npz")
            except BadInput:
                refused += 1
            else:
                assert np.array_equal(loaded.stages[0].weights, weights)
    assert refused > 100


def test_a_failed_save_leaves_the_old_file(policy_file, tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "old.npz").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(BadInput, match="No space"):
        save_policy(load_policy(policy_file), tmp_path / "old.npz")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("old.npz", b"old")]


def test_a_policy_learned_on_hardware_is_protected(policy_file, tmp_path):
    policy, path = load_policy(policy_file), tmp_path / "dear.npz"
    save_policy(replace(policy, training=replace(policy.training, on_hardware=True)), path)
    with pytest.raises(BadInput, match="learned on hardware"):
        check_policy_output(path, force=False)
    check_policy_output(path, force=True)
