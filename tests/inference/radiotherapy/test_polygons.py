import numpy as np
import pytest
from skimage.measure import grid_points_in_poly

from inference.radiotherapy.polygons import fill, signed_area, trace


@pytest.mark.parametrize("density", [0.1, 0.5, 0.7, 0.9])
def test_any_slice_comes_back_whole_with_its_exact_area(density):
    random = np.random.default_rng(1)
    for _ in range(15):
        mask = np.pad(random.random((12, 15)) < density, 1)
        polygons = trace(mask)
        assert np.array_equal(fill(polygons, mask.shape), mask)
        assert sum(map(signed_area, polygons)) == mask.sum()
        united = np.any([grid_points_in_poly(mask.shape, polygon) for polygon in polygons], axis=0)
        assert np.array_equal(united, mask)


def test_nested_polygons_make_a_hole():
    square = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
    ring = fill([square * 5 + 0.5, square * 3 + 1.5], (7, 7))
    assert ring.sum() == 16
    assert not ring[3, 3]
