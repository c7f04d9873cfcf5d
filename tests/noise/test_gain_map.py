"""The gain map's solver, on readings whose most probable map can be worked out by hand."""

import numpy as np
import pytest

from napari_priors.noise.curve import VarianceCurve
from napari_priors.noise.estimation.gain_map import FALL_COST, RISE_COST, STIFFNESS, log_gains
from napari_priors.noise.estimation.gauge import Cells

UNIT_NOISE = VarianceCurve.line(0.0, 1.0)
SURE = 1e4


def beside_a_sure_tile(width, log_sigma, precision, turned):
    """Readings of `log_sigma` in a tile `width` cells wide and of 0 beside it, and the mask of that tile."""
    tile = np.indices((1, 64, 64))[1 if turned else 2] < width
    ones = np.ones(tile.shape)
    cells = Cells(
        levels=ones[None],
        log_sigmas=np.where(tile, log_sigma, 0.0)[None],
        fine_powers=ones[None],
        middle_powers=ones[None],
        precisions=np.where(tile, precision, SURE),
        doubts=ones,
        shares=ones,
        band_powers=np.ones((1, 16)),
    )
    return cells, tile


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("log_sigma", "precision", "cost"), [(-2, 5, FALL_COST), (1, 50, RISE_COST)])
def test_a_tile_is_drawn_toward_the_curve_by_its_cost_and_its_seam(log_sigma, precision, cost, turned):
    cells, tile = beside_a_sure_tile(25, log_sigma, precision, turned)
    gains = log_gains(cells, UNIT_NOISE)
    drawn_back = (cost + STIFFNESS / 25) / precision
    assert gains[tile] == pytest.approx(log_sigma - np.sign(log_sigma) * drawn_back, abs=0.01)
    assert gains[~tile] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("width", [10, 25, 50])
def test_a_cautious_gain_follows_unsure_low_readings_all_the_way_to_the_seam(width):
    cells, tile = beside_a_sure_tile(width, -2, 1.0, turned=False)
    gains = log_gains(cells, UNIT_NOISE, cautious=True)
    assert gains[tile] == pytest.approx(-2 + STIFFNESS / width, abs=0.05)
