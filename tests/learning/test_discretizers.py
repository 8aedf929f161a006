import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlrobot import BadInput
from rlrobot.learning.discretizers import Grid

AXES = [[-1.0, 1.0], [], [-2.0, 0.0, 0.5]]
GRID = Grid.with_edges(AXES)


@settings(derandomize=True, max_examples=100)
@given(st.tuples(*[st.floats(allow_nan=False) | st.sampled_from([-1.0, 0.0, 0.5])] * 3))
def test_a_grid_agrees_with_numpy(observation):
    bins = [np.digitize(value, edges) for value, edges in zip(observation, AXES, strict=True)]
    assert GRID.cells(observation, None) == (np.ravel_multi_index(bins, (3, 1, 4)),)


@pytest.mark.parametrize("count", range(1, 40))
def test_every_box_of_a_long_axis_is_found(count):
    grid = Grid.with_edges([np.arange(count)])
    values = np.arange(-1, count, 0.5)
    found = [grid.cells((value,), None)[0] for value in values]
    assert found == np.digitize(values, np.arange(count)).tolist()


def test_nan_is_an_error():
    with pytest.raises(ValueError, match="NaN"):
        GRID.cells((0.0, 0.0, np.nan), None)


def test_edges_must_ascend():
    with pytest.raises(BadInput, match="ascending"):
        Grid.with_edges([[1.0, 0.0]])
