import numpy as np
import pytest

from inference.labels import Label
from inference.measure import measure_volumes
from inference.phantoms.study import draw_study
from inference.phantoms.tumor import Tumor


def test_a_phantom_holds_the_volumes_asked_for_and_shows_them():
    volumes = {"enhancing": 8, "necrotic": 3, "flair": 25, "cavity": 10}
    tumor = Tumor(center_mm=(-30, -48, 28), cavity_offset_mm=(-12, -9, 5), **{f"{k}_ml": v for k, v in volumes.items()})

    phantom = draw_study([tumor], seed=5, spacing_mm=1.5)

    measured = measure_volumes(phantom.labels, sequences=["t1c", "flair"])
    assert {name: measured[name] for name in volumes} == pytest.approx(volumes, rel=0.04)
    t1c, labels = phantom.scans["t1c"].array, phantom.labels.array
    healthy = np.median(t1c[(labels == 0) & (phantom.brain.array > 0)])
    assert np.median(t1c[labels == Label.CAVITY]) < 0.5 * healthy < 1.5 * healthy < np.median(t1c[labels == 3])
    assert not t1c[phantom.brain.array == 0].any()
