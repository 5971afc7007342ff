import shutil
import subprocess
import zipfile

import nibabel as nib
import numpy as np
import pytest
from django.core.management import CommandError, call_command

from tests.dicom_series import save, slices, small_volume, write_series
from tests.sample_data import sample


def agree(ours, theirs):
    ours, theirs = (nib.as_closest_canonical(nib.load(path)) for path in (ours, theirs))
    # dcm2niix's last slice drifts up to 0.04 mm from the position that its file states.
    if ours.shape != theirs.shape or not np.allclose(ours.affine, theirs.affine, rtol=0, atol=[1e-3] * 3 + [0.05]):
        return False
    expected = theirs.get_fdata(dtype=np.float32)
    return np.allclose(ours.get_fdata(dtype=np.float32), expected, rtol=0, atol=2e-5 * np.ptp(expected))


@pytest.mark.parametrize(
    ("name", "count"), [("enhanced-multiframe", 2), ("sagittal", 1), ("sts-002-rtstruct", 1), ("remind-022", 2)]
)
def test_agrees_with_dcm2niix(tmp_path, name, count):
    if not shutil.which("dcm2niix"):
        pytest.skip("dcm2niix is not installed")
    archive = sample(f"dicom/{name}.zip")
    with zipfile.ZipFile(archive) as source:
        source.extractall(tmp_path / "in")
    subprocess.run(["dcm2niix", "-d", "9", "-o", tmp_path, tmp_path / "in"], check=True, capture_output=True)
    call_command("convert", archive, out=tmp_path / "out")
    ours = list((tmp_path / "out").iterdir())
    assert len(ours) == count
    assert all(any(agree(path, theirs) for theirs in tmp_path.glob("*.nii")) for path in ours)


def test_a_time_series_is_one_file(tmp_path):
    volumes = [small_volume(seed=seed) for seed in range(3)]
    same = {"SeriesInstanceUID": "1.2", "StudyInstanceUID": "1.3", "description": "../DSC"}
    save(
        tmp_path / "in",
        [one for at, volume in enumerate(volumes) for one in slices(volume, AcquisitionNumber=at, **same)],
    )
    call_command("convert", tmp_path / "in", out=tmp_path / "out")
    written = nib.load(tmp_path / "out/1_DSC.nii.gz").get_fdata()
    assert np.array_equal(written, np.stack([volume.array for volume in volumes], axis=-1))


def test_a_bad_series_fails_the_command_and_spares_the_others(tmp_path):
    write_series(tmp_path / "in/bad", small_volume(), description="bad", StudyInstanceUID="1.3")[4].unlink()
    write_series(tmp_path / "in/good", small_volume(), description="good", StudyInstanceUID="1.3")
    with pytest.raises(CommandError, match='"bad" has 1 slice missing'):
        call_command("convert", tmp_path / "in", out=tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["1_good.nii.gz"]
