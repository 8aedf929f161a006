from typing import NamedTuple

import numpy as np

from rlrobot.kernels import secluded
from rlrobot.learning.compiler import NARROW, compiled
from rlrobot.learning.table import greedy
from rlrobot.streams import Stream


def test_tables_of_each_width_get_the_right_code_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    tables = [np.arange(3.0 * width).reshape(3, width) for width in (2, 3, NARROW + 1, NARROW + 2)]
    for _ in ("compiled", "loaded"):
        monkeypatch.setattr("rlrobot.learning.compiler._built", {})
        best = compiled(greedy)
        assert [best(table, (1,)) for table in tables] == [greedy(table, (1,)) for table in tables]
        assert best(tables[0][:1], (0,)) == (1, 1.0)  # One row is in C and Fortran order at once.
        assert len(list(tmp_path.rglob("*.nbc"))) == 3  # The wide ones share theirs.


class Mine(NamedTuple):
    cell: int


def test_code_for_a_users_own_parts_is_not_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    assert compiled(greedy)(np.eye(2), Mine(1)) == (1, 1.0)
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_secluded_copy_is_equal_and_has_a_cache_line_free_on_each_side():
    stream = Stream.seeded(1)
    words = secluded(stream).words
    assert words.tolist() == stream.words.tolist()
    assert not np.shares_memory(words, stream.words)
    plain = {"memory": [0]}
    assert secluded(plain)["memory"] is not plain["memory"]
    before = words.ctypes.data - words.base.ctypes.data
    assert min(before, words.base.nbytes - before - words.nbytes) >= 128
