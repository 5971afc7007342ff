import numpy as np
import pytest

from inference.evaluation.metrics import compare_masks, mean_with_interval
from inference.volume import Volume

GRID = Volume(np.zeros((40, 40, 40)), np.diag([1.0, 1, 2, 1]))


def boxes(*slices):
    mask = np.zeros(GRID.shape, bool)
    for box in slices:
        mask[box] = True
    return mask


def test_a_box_moved_by_two_thick_slices():
    scores = compare_masks(boxes(np.s_[5:15, 5:15, 7:17]), boxes(np.s_[5:15, 5:15, 5:15]), grid=GRID)
    assert (scores["dice"], scores["jaccard"]) == pytest.approx((0.8, 2 / 3))
    assert (scores["hausdorff_mm"], scores["volume_error_ml"]) == (4, 0)


def test_lesions_are_counted_on_both_sides():
    shared, missed, false = np.s_[:9, :9, :9], np.s_[20:25, :5, :5], np.s_[30:35, 30:35, 30:35]
    scores = compare_masks(boxes(shared, false), boxes(shared, missed, np.s_[:5, 30:35, :5]), grid=GRID)
    assert (scores["lesion_recall"], scores["lesion_precision"]) == pytest.approx((1 / 3, 1 / 2))


def test_empty_masks():
    assert compare_masks(boxes(), boxes(), grid=GRID)["dice"] == 1
    missed = compare_masks(boxes(), boxes(np.s_[:9, :9, :9]), grid=GRID)
    assert (missed["dice"], missed["lesion_recall"], missed["hausdorff_mm"]) == (0, 0, None)


def test_more_visits_of_the_same_patients_do_not_narrow_the_interval():
    values, patients = [0.5, 0.7, 0.8, 0.95], list("abcd")
    assert mean_with_interval(values * 9, patients=patients * 9) == pytest.approx(
        mean_with_interval(values, patients=patients)
    )
