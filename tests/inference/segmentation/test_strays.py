import numpy as np
import pytest

from inference.segmentation.strays import drop_strays
from inference.volume import Volume

BRAIN = np.pad(np.ones((76, 40, 40), bool), 2)
LESION, DEEP, SURFACE = np.s_[12:32, 12:32, 12:32], np.s_[45:53, 18:26, 18:26], np.s_[70:78, 18:26, 18:26]


def outcome(place, logit, *, core, lesion_logit=15):
    """Whether a second part of 0.5 mL is kept, and the checks."""
    logits = {name: Volume(np.full(BRAIN.shape, -10, np.float32), np.eye(4)) for name in ("gtv1", "gtv2")}
    logits["gtv1"].array[LESION], logits["gtv1"].array[place] = lesion_logit, logit
    logits["gtv2"].array[place] = logit if core else -10
    kept, checks = drop_strays(logits, brain=BRAIN)
    assert (kept["gtv1"].array[LESION] == lesion_logit).all()
    return bool((kept["gtv1"].array[place] > 0).any()), checks


def test_a_doubtful_core_at_the_surface_is_left_out_and_the_reader_is_told():
    kept, (check,) = outcome(SURFACE, 7, core=True)
    assert (kept, check.verdict, check.value) == (False, "needs_review", 0.512)
    assert "(right), 0.5 mL" in check.message


@pytest.mark.parametrize(("place", "logit", "core"), [(SURFACE, 12, True), (DEEP, 5, True), (DEEP, 9, False)])
def test_a_small_focus_that_is_sure_or_deep_stays(place, logit, core):
    assert outcome(place, logit, core=core) == (True, [])


def test_a_faint_flair_spot_goes_unless_the_lesion_is_as_faint():
    assert outcome(DEEP, 6, core=False) == (False, [])
    assert outcome(DEEP, 6, core=False, lesion_logit=7) == (True, [])
