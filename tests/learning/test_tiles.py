import numpy as np
import pytest

from rlrobot.learning.discretizers import Grid
from rlrobot.learning.tiles import Span, TileCoding, weights_on

TILES = TileCoding.over([Span(0, 4, 4), Span(0, 1, 0), Span(-1, 1, 2)], tilings=8)


def cells(*observation):
    return TILES.cells(observation, np.zeros(8, dtype=np.int64)).tolist()


def test_each_tiling_is_a_shifted_grid():
    for x, y, z in np.random.default_rng(0).uniform([0, -9, -1], [4, 9, 1], (200, 3)):
        tiles = [(t, int(x + t / 8), int(z + 1 + 3 * t % 8 / 8)) for t in range(8)]
        assert cells(x, y, z) == [np.ravel_multi_index(tile, (8, 5, 3)) for tile in tiles]


@pytest.mark.parametrize("value_type", [np.float64, np.float32])
def test_a_value_on_an_edge_is_in_the_tile_above(value_type):
    tiles, scratch = TileCoding.over([Span(-1, 1, 10)], tilings=4), np.zeros(4, dtype=np.int64)
    for step in range(40):
        value = float(value_type(round(-1 + 0.05 * step, 2)))
        expected = [11 * tiling + (step + tiling) // 4 for tiling in range(4)]
        assert tiles.cells((value,), scratch).tolist() == expected


def test_shared_tiles_fall_off_with_distance():
    shared = [len({*cells(1.01, 0, 0)} & {*cells(1.01 + gap, 0, 0)}) for gap in (0, 0.25, 0.5, 1)]
    assert shared == [8, 6, 4, 0]


def test_values_outside_fall_in_the_outer_tiles_and_nan_is_an_error():
    assert cells(np.inf, 0, -7) == cells(3.999, 0, -1)
    assert max(cells(np.inf, 0, np.inf)) == TILES.size - 1
    with pytest.raises(ValueError, match="NaN"):
        cells(np.nan, 0, 0)


def test_reduction_to_a_grid_samples_the_middle_of_each_box():
    weights = np.random.default_rng(0).normal(size=(TILES.size, 2))
    reduced = weights_on(Grid.with_edges([[1.0, 2.0], [], [0.0]]), TILES, weights)
    assert reduced[3] == pytest.approx(weights[cells(1.5, 0, 0.5)].mean(axis=0))
