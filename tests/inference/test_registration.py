import numpy as np
import pytest

from inference.errors import LitError
from inference.formats.nifti import read_nifti
from inference.phantoms.study import phantom_study
from inference.pyramid import build_pyramid
from inference.registration import FAIL_BELOW, alignment_quality, register_rigid
from inference.resampling import transform_points
from inference.template import scan_to_template
from inference.volume import Volume
from tests.published_transforms import flair_to_later_flair, flair_to_t1, inner_points, ms_scan
from tests.sample_data import sample
from tests.shapes import brain_points, errors_mm, moved, random_motion


@pytest.fixture(scope="module")
def visits():
    return phantom_study(seed=1, spacing_mm=1.5), phantom_study(enhancing_ml=25, flair_ml=60, seed=2, spacing_mm=1.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_known_motion_is_recovered_though_the_tumor_has_doubled(visits, seed):
    first, second = visits
    motion = random_motion(seed, degrees=30, mm=80)

    result = register_rigid(fixed=first.scans["t1c"], moving=moved(second.scans["t1c"], motion))

    true = motion @ np.linalg.inv(second.to_template) @ first.to_template
    assert errors_mm(result.fixed_to_moving, true, brain_points(first.brain)).max() < 0.5
    assert result.verdict == "scored"


def test_a_scan_and_its_moved_copy_meet_exactly(visits):
    scan, motion = visits[0].scans["t1c"], random_motion(7, degrees=20, mm=60)
    result = register_rigid(fixed=scan, moving=moved(scan, motion))
    assert errors_mm(result.fixed_to_moving, motion, brain_points(scan)).max() < 0.05


def test_the_same_scans_give_the_same_answer(visits):
    scans = visits[0].scans
    once, again = (register_rigid(fixed=scans["t1c"], moving=scans["flair"]) for _ in range(2))
    assert np.array_equal(once.fixed_to_moving, again.fixed_to_moving) and once.quality == again.quality


def test_a_miss_of_three_millimetres_fails(visits):
    level = build_pyramid(visits[0].scans["t1c"]).fine
    assert alignment_quality(np.eye(4), level, level) > 0.9
    for seed in range(5):
        assert alignment_quality(random_motion(seed, degrees=0, mm=3), level, level) < FAIL_BELOW


def test_the_midline_is_found_in_a_turned_head(visits):
    phantom, motion = visits[1], random_motion(4, degrees=25, mm=60)
    found = scan_to_template(moved(phantom.scans["t1c"], motion)) @ motion
    points = brain_points(phantom.brain)
    assert np.abs(transform_points(found, points) - transform_points(phantom.to_template, points))[:, 0].max() < 1


@pytest.mark.parametrize("array", [np.zeros((20, 20, 20)), np.full((20, 20, 20), 7), np.ones((20, 20, 1))])
def test_a_scan_that_shows_nothing_is_refused(visits, array):
    with pytest.raises(LitError, match="cannot be registered"):
        register_rigid(fixed=visits[0].scans["t1c"], moving=Volume(array, np.eye(4)))


def test_noise_fails(visits):
    noise = Volume(np.random.default_rng(0).random((60, 60, 40)), np.diag([3.0, 3, 4, 1]))
    assert register_rigid(fixed=visits[0].scans["t1c"], moving=noise).verdict == "failed"


def test_two_real_dates_agree_with_the_publishers_transforms():
    fixed, motion = ms_scan(1, "FLAIR"), random_motion(0, degrees=25, mm=50)
    result = register_rigid(fixed=fixed, moving=moved(ms_scan(2, "FLAIR"), motion))
    assert errors_mm(result.fixed_to_moving, motion @ flair_to_later_flair(), inner_points(fixed)).max() < 1
    assert result.verdict == "scored"


@pytest.mark.parametrize("study", [1, 2])
def test_real_sequences_agree_with_the_publishers_transforms(study):
    fixed = ms_scan(study, "FLAIR")
    result = register_rigid(fixed=fixed, moving=ms_scan(study, "T1W"))
    assert errors_mm(result.fixed_to_moving, flair_to_t1(study), inner_points(fixed)).mean() < 1
    assert result.verdict == "scored"


def test_aligned_real_scans_are_left_alone_and_a_slab_of_thick_slices_is_found():
    t1c, flair = (read_nifti(sample(f"gliomas/BraTS2021_00000/{name}.nii.gz")) for name in ("t1c", "flair"))
    assert np.array_equal(register_rigid(fixed=t1c, moving=flair).fixed_to_moving, np.eye(4))

    slab = flair.crop(np.s_[:, :, 60:120])
    slab, motion = (
        Volume(slab.array[:, :, ::5], slab.affine @ np.diag([1, 1, 5, 1])),
        random_motion(1, degrees=20, mm=40),
    )
    result = register_rigid(fixed=t1c, moving=moved(slab, motion))
    assert errors_mm(result.fixed_to_moving, motion, brain_points(t1c)).mean() < 1


def test_two_scans_that_share_only_a_band_of_the_head_are_aligned():
    t1, flair = ms_scan(2, "T1W").crop(np.s_[:, :, 18:]), ms_scan(2, "FLAIR")
    result = register_rigid(fixed=flair.crop(np.s_[:, :, :32]), moving=t1)
    assert errors_mm(result.fixed_to_moving, flair_to_t1(2), inner_points(flair)).mean() < 1.5
    assert result.verdict == "scored"


def test_another_persons_head_fails():
    one, other = (read_nifti(path) for path in sorted(sample("heads/ixi").glob("*_t1.nii.gz"))[:2])
    assert register_rigid(fixed=one, moving=other).verdict == "failed"
