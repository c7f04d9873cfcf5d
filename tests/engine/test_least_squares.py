import numpy as np
import pytest
from scipy import optimize

from napari_priors.engine.least_squares import non_negative_fit


@pytest.mark.parametrize("columns", range(1, 9))
@pytest.mark.parametrize("likeness", [0, 10])
def test_it_agrees_with_lawson_and_hansons_method(columns, likeness):
    rng = np.random.default_rng(columns)
    for _ in range(20):
        basis = rng.normal(size=(16, columns)) + likeness * rng.random((16, 1))
        target = rng.normal(size=16) + likeness
        expected, distance = optimize.nnls(basis, target)
        mix, misfit = non_negative_fit(basis, target)
        np.testing.assert_allclose(mix, expected, atol=1e-9)
        assert misfit == pytest.approx(distance**2)


def test_a_target_opposite_to_every_column_takes_none_of_them():
    mix, misfit = non_negative_fit(np.eye(2), np.array([-3.0, -4.0]))
    assert (mix.tolist(), misfit) == ([0, 0], 25)
