import numpy as np
import pytest

from inference.errors import LitError
from inference.radiotherapy.dose import field_threshold, read_dose
from inference.resampling import resample
from tests.radiotherapy_objects import dice, distance_mm, grid, rt_dose


@pytest.mark.parametrize("absolute_offsets", [False, True])
def test_the_field_is_the_80_percent_isodose_in_its_place(absolute_offsets):
    dataset = rt_dose("2.25.1", center=(9, -4, 3))
    if absolute_offsets:
        dataset.GridFrameOffsetVector = [dataset.ImagePositionPatient[2] + 3 * k for k in range(24)]
    dose = read_dose(dataset)
    threshold, phrase = field_threshold(dose, in_gray=True, prescription_gy=60)
    scan = grid(angles=(10, 0, 20), shape=(56, 48, 40))
    assert (threshold, phrase) == (48, "80% isodose of 60 Gy")
    assert dice(resample(dose, onto=scan).array >= threshold, distance_mm(scan, (9, -4, 3)) <= 12) > 0.97


@pytest.mark.parametrize(
    ("keyword", "value", "message"),
    [
        ("DoseSummationType", "BEAM", "one beam"),
        ("NumberOfFrames", 1, "no 3D dose"),
        ("GridFrameOffsetVector", (np.arange(24) ** 2).tolist(), "unevenly"),
    ],
)
def test_a_dose_that_would_mislead_is_refused(keyword, value, message):
    dataset = rt_dose("2.25.1")
    setattr(dataset, keyword, value)
    with pytest.raises(LitError, match=message):
        read_dose(dataset)


def test_a_prescription_must_fit_the_dose():
    dose = read_dose(rt_dose("2.25.1"))
    with pytest.raises(LitError, match="far below"):
        field_threshold(dose, in_gray=True, prescription_gy=90)
    with pytest.raises(LitError, match="relative units"):
        field_threshold(dose, in_gray=False, prescription_gy=60)
