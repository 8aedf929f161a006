import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rlrobot import BadInput
from rlrobot.learning.discretizers import Grid

AXES = [[-1.0, 1.0], [], [-2.0, 0.0, 0.5]]
GRID = Grid.with_edges(AXES)


@settings(derandomize=True, max_examples=100)
@given(st.tuples(*[st.floats(allow_nan=False) | st.sampled_from([-1.0, 0.0, 0.5])] * 3))
def test_a_grid_agrees_with_numpy(observation):
    pairs = zip(observation, AXES, strict=True)
    assume(not any(0 < edge - value < 1e-5 for value, edges in pairs for edge in edges))
    bins = [np.digitize(value, edges) for value, edges in zip(observation, AXES, strict=True)]
    assert GRID.cells(observation, None) == (np.ravel_multi_index(bins, (3, 1, 4)),)


@pytest.mark.parametrize("count", range(1, 40))
def test_every_box_of_a_long_axis_is_found(count):
    grid = Grid.with_edges([np.arange(count)])
    values = np.arange(-1, count, 0.5)
    found = [grid.cells((value,), None)[0] for value in values]
    assert found == np.digitize(values, np.arange(count)).tolist()


@pytest.mark.parametrize("edge_type", [np.float64, np.float32])
@pytest.mark.parametrize("value_type", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("low", "high", "bins"),
    [(-1, 1, 10), (-1.2, 0.6, 18), (-0.07, 0.07, 14), (0, 1, 100), (-0.3, 0.7, 10), (20, 21, 10)],
)
def test_a_value_on_an_edge_is_in_the_box_above(low, high, bins, edge_type, value_type):
    grid = Grid.with_edges([np.linspace(edge_type(low), edge_type(high), bins + 1)[1:-1]])
    width = (high - low) / bins
    for box in range(1, bins):
        value = float(value_type(round(low + box * width, 9)))
        assert grid.cells((value,), None) == (box,)
        assert grid.cells((value - width / 1000,), None) == (box - 1,)


def test_edges_of_very_different_sizes_each_keep_their_place():
    edges = [0.0, 1e-6, 0.7, 1e4]
    grid = Grid.with_edges([edges])
    assert grid.axes[0] == pytest.approx(edges, rel=1e-2, abs=1e-8)
    assert grid.cells((float(np.float32(0.7)),), None) == (3,)


def test_nan_is_an_error():
    with pytest.raises(ValueError, match="NaN"):
        GRID.cells((0.0, 0.0, np.nan), None)


def test_edges_must_ascend():
    with pytest.raises(BadInput, match="ascending"):
        Grid.with_edges([[1.0, 0.0]])
