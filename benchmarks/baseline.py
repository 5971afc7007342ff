"""The pipeline that a researcher would put together today, against which LIT's speed is measured.

dcm2niix, ANTsPy's default rigid registration, deepbet, and a network of nnU-Net's 3d_fullres shape with random
weights, since only its time is read. ANTsPy needs an older NumPy and SciPy than LIT has, so these packages get an
environment of their own, which borrows torch and MONAI from the running one.

    python -m benchmarks.baseline            makes that environment
    python -m benchmarks.baseline STUDY.zip  runs the pipeline in it, and prints each step's seconds
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
import zipfile
from pathlib import Path

from benchmarks.timing import ROOT, ProcessCost, run_process

ENVIRONMENT = ROOT / ".venv" / "baseline"
REQUIREMENTS = ROOT / "benchmarks" / "baseline-requirements.txt"


def run_baseline(study: Path) -> ProcessCost:
    return run_process([_python(), "-m", "benchmarks.baseline", study])


def _python() -> Path:
    python, installed = ENVIRONMENT / "bin" / "python", ENVIRONMENT / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        venv.create(ENVIRONMENT, clear=True, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(ENVIRONMENT)}))
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", REQUIREMENTS], check=True, stdout=sys.stderr)
        installed.write_text(REQUIREMENTS.read_text())
    return python


def _usual_pipeline(study: Path, work: Path) -> dict[str, float]:
    """The series are picked by the names that they have in remind-022, whose T2 stands in for the FLAIR."""
    marks = {"start": time.perf_counter()}
    import ants
    import numpy as np
    import torch
    from deepbet import run_bet
    from monai.inferers import sliding_window_inference
    from monai.networks.nets import DynUNet

    marks["import"] = time.perf_counter()
    zipfile.ZipFile(study).extractall(work / "dicom")
    convert = [ENVIRONMENT / "bin" / "dcm2niix", "-z", "y", "-f", "%d", "-o", work, work / "dicom"]
    subprocess.run(convert, check=True, stdout=subprocess.DEVNULL)
    t1c_path, t2_path = (str(next(work.glob(f"3D_AX_{name}*.nii.gz"))) for name in ("T1", "T2"))
    marks["convert"] = time.perf_counter()

    t1c = ants.image_read(t1c_path)
    t2 = ants.registration(t1c, ants.image_read(t2_path), "Rigid", outprefix=f"{work}/")["warpedmovout"]
    marks["register"] = time.perf_counter()

    run_bet([t1c_path], mask_paths=[str(work / "brain.nii.gz")], no_gpu=True)
    brain = ants.image_read(str(work / "brain.nii.gz")).numpy() > 0
    marks["strip"] = time.perf_counter()

    box = tuple(slice(indices.min(), indices.max() + 1) for indices in np.nonzero(brain))
    scans = [scan.numpy() for scan in (t1c, t2)]
    channels = np.stack([((scan - scan[brain].mean()) / scan[brain].std() * brain)[box] for scan in scans])
    network = DynUNet(3, 2, 4, [3] * 6, [1] + [2] * 5, [2] * 5, filters=[32, 64, 128, 256, 320, 320]).eval()
    with torch.inference_mode():
        logits = sliding_window_inference(torch.from_numpy(channels)[None], 128, 1, network, 0.5, mode="gaussian")
    labels = np.zeros(brain.shape, np.float32)
    labels[box] = logits[0].argmax(0).numpy()
    ants.image_write(t1c.new_image_like(labels), str(work / "seg.nii.gz"))
    marks["segment"] = time.perf_counter()
    return dict(zip(list(marks)[1:], np.diff(list(marks.values())).round(1).tolist(), strict=True))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        _python()
    elif Path(sys.prefix) != ENVIRONMENT:
        print(run_baseline(Path(sys.argv[1]).resolve()).output, end="")
    else:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(_usual_pipeline(Path(sys.argv[1]), Path(folder))))
