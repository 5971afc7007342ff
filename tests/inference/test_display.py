import numpy as np
import pytest

from inference.display import WHITE, comparison_grid, display_window, to_bytes, upright
from inference.resampling import resample
from inference.volume import Volume
from tests.grids import AXES, head_on, ras_points


@pytest.mark.parametrize("grid", AXES)
def test_turning_upright_moves_no_voxel(grid):
    scan, _ = head_on(grid)
    numbered = scan.with_array(np.arange(scan.array.size).reshape(scan.shape))
    turned = upright(numbered)
    assert np.allclose(ras_points(turned), ras_points(numbered).reshape(-1, 3)[turned.array])
    assert (np.diag(turned.affine)[:3] / turned.spacing_mm > 0.9).all()


def test_normal_brain_is_shown_alike_whatever_the_scanner_scale():
    scan, _ = head_on("ras")
    rescaled = scan.with_array(scan.array * 0.01 - 3.0)
    first, second = (to_bytes(each, display_window(each)).array.astype(int) for each in (scan, rescaled))
    assert np.abs(first - second).max() <= 1
    assert 0.2 < first[scan.array == 100].mean() / (255 * WHITE) <= 0.5


def test_normal_brain_is_shown_alike_with_and_without_a_bright_lesion():
    assert display_window(head_on("ras", lesion_mm=14)[0]) == display_window(head_on("ras", lesion_mm=0)[0])


def test_a_blank_scan_is_black():
    blank = Volume(np.zeros((4, 4, 4)), np.eye(4))
    assert not to_bytes(blank, display_window(blank)).array.any()


@pytest.mark.parametrize("grid", AXES)
def test_the_comparison_grid_holds_the_whole_brain(grid):
    scan, _ = head_on(grid)
    brain = scan.with_array(scan.array > 0)
    moved = resample(brain, onto=comparison_grid(brain), nearest=True)
    assert moved.ml(moved.array) == pytest.approx(brain.ml(brain.array), rel=0.02)
    assert moved.spacing_mm.max() < 1.001


def test_the_comparison_grid_leaves_room_for_brain_that_the_first_scan_missed():
    scan, _ = head_on("ras")
    brain = scan.with_array(scan.array > 0)
    moved = resample(brain, onto=comparison_grid(brain.crop(np.s_[:, :, :22])), nearest=True)
    assert moved.ml(moved.array) > 0.98 * brain.ml(brain.array)
