import numpy as np
import pytest

from inference.evaluation.variations import thicken
from inference.preprocessing.slices import sharpen_slices
from inference.resampling import resample
from inference.volume import Volume

WAVES = Volume(np.broadcast_to(2 + np.sin(np.arange(120) / 4), (6, 5, 120)).astype(np.float32), np.eye(4))


@pytest.mark.parametrize("slice_mm", [2, 3, 5])
def test_sharpened_slices_resample_closer_to_the_thin_scan(slice_mm):
    thick = thicken(WAVES, slice_mm)
    plain, sharpened = (
        np.abs(resample(scan, onto=WAVES).array - WAVES.array)[..., 10:-10].mean()
        for scan in (thick, sharpen_slices(thick, spacing_mm=1))
    )
    assert sharpened < 0.6 * plain


def test_the_thick_axis_is_found_wherever_it_is():
    axial = thicken(WAVES, 5)
    sagittal = Volume(axial.array.T, axial.affine[:, [2, 1, 0, 3]])
    assert np.allclose(sharpen_slices(sagittal, spacing_mm=1).array.T, sharpen_slices(axial, spacing_mm=1).array)


def test_thin_slices_and_the_edge_of_a_stripped_brain_are_left_alone():
    assert sharpen_slices(WAVES, spacing_mm=1) is WAVES
    stripped = Volume(np.pad(np.full((4, 4, 4), 200, np.uint8), 2), np.diag([1.0, 1, 5, 1]))
    assert np.array_equal(sharpen_slices(stripped, spacing_mm=1).array, stripped.array)
