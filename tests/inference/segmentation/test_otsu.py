import numpy as np
import pytest

from inference.segmentation.otsu import remove_cavity
from inference.volume import Volume

RADIUS = np.linalg.norm(np.indices((64, 64, 64)) - 31.5, axis=0)


def enhancing_ml(shells, *, contour):
    """Concentric shells, outermost first, as (radius, brightness), in a brain of brightness 100."""
    image = np.full(RADIUS.shape, 100.0)
    for radius, brightness in shells:
        image[radius > RADIUS] = brightness
    scan = Volume(image + np.random.default_rng(0).normal(0, 6, image.shape), np.eye(4))
    return scan.ml(remove_cavity(scan, contour > RADIUS, brain=RADIUS < 40))


def sphere_ml(radius):
    return np.count_nonzero(radius > RADIUS) / 1000


@pytest.mark.parametrize("contour", [14, 15, 19])
def test_a_clean_cavity_gives_nothing_however_loose_the_contour(contour):
    assert enhancing_ml([(15, 35)], contour=contour) == 0


def test_a_solid_nodule_stays_whole():
    assert enhancing_ml([(10, 160), (5, 220)], contour=10) == sphere_ml(10)


def test_a_rim_is_kept_without_its_cavity():
    assert enhancing_ml([(15, 190), (12, 35)], contour=15) == pytest.approx(sphere_ml(15) - sphere_ml(12), rel=0.01)


def test_an_empty_contour_gives_nothing():
    assert enhancing_ml([], contour=0) == 0
