from concurrent.futures import ThreadPoolExecutor

import pytest

from rlrobot.errors import BadInput
from rlrobot.link.build import firmware_hex, harness_program
from rlrobot.link.ports import Port
from tests.hil.bench import toolchain


def test_a_missing_toolchain_gets_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"apt-get install.*gcc-avr"):
        Port("emu://")


def test_builders_that_race_leave_one_product(tmp_path, monkeypatch):
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    with toolchain(), ThreadPoolExecutor() as pool:
        (product,) = set(pool.map(lambda _: harness_program(), range(2)))
    assert [path for path in product.parent.iterdir() if path.stat().st_size] == [product]


def test_a_damaged_product_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    with toolchain():
        sound = (firmware := firmware_hex()).read_bytes()
    firmware.write_bytes(sound[:1000])
    assert firmware_hex().read_bytes() == sound
