"""`pl.kit`."""

import numba
import numpy as np
import plylab as pl
import pytest


@numba.njit
def compiled_cells_of(board, value, out):
    return pl.kit.cells_of(board, value, out)


@pytest.mark.parametrize("cells_of", [pl.kit.cells_of, compiled_cells_of])
@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 200])
def test_cells_of_lists_the_cells_on_a_board_of_any_size(cells_of, size):
    for board in (np.random.default_rng(size).integers(-1, 2, size), np.ones(size, int)):
        out = np.empty(size, int)
        assert out[: cells_of(board, 1, out)].tolist() == np.flatnonzero(board == 1).tolist()
