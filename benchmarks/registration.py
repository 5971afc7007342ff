"""Registration's speed and accuracy on real heads, and how well its quality score tells a miss."""

import csv

import numpy as np

from benchmarks.timing import SAMPLE_DATA, Row, median_seconds
from inference.formats.nifti import read_nifti
from inference.formats.study import read_study
from inference.pyramid import build_pyramid
from inference.registration import REVIEW_BELOW, alignment_quality, register_rigid
from inference.resampling import transform_points
from inference.template import scan_to_template
from inference.volume import Volume
from tests.published_transforms import flair_to_later_flair, flair_to_t1, inner_points, ms_scan
from tests.shapes import brain_points, errors_mm, moved, random_motion

EVERY_NTH_GLIOMA = 4


def run() -> list[Row]:
    if not SAMPLE_DATA.exists():
        return []
    scans = read_study(SAMPLE_DATA / "dicom" / "remind-022.zip")
    seconds = median_seconds(lambda: register_rigid(fixed=scans["t1c"], moving=scans["t2"]))
    return [Row("T2 to contrast T1, remind-022", seconds), *_published(), *_gliomas(), *_healthy_heads()]


def _published() -> list[Row]:
    flair, later_flair, t1, later_t1 = (ms_scan(study, name) for name in ("FLAIR", "T1W") for study in (1, 2))
    t1_to_later_t1 = flair_to_t1(2) @ flair_to_later_flair() @ np.linalg.inv(flair_to_t1(1))
    pairs = {
        "FLAIR across dates": (flair, later_flair, flair_to_later_flair()),
        "T1 across dates": (t1, later_t1, t1_to_later_t1),
        "T1 to FLAIR, first date": (flair, t1, flair_to_t1(1)),
        "T1 to FLAIR, second date": (later_flair, later_t1, flair_to_t1(2)),
    }
    points, rows, found = inner_points(flair), [], []
    for name, (fixed, moving, true) in pairs.items():
        result = register_rigid(fixed=fixed, moving=moving)
        errors = errors_mm(result.fixed_to_moving, true, points)
        note = f"at most {errors.max():.2f} mm; quality {result.quality:.2f}"
        rows.append(Row(f"ms-patient01, {name}: mean distance from the publisher's", errors.mean(), "mm", 1, note))
        found.append(result.fixed_to_moving)
    loop = errors_mm(found[1] @ found[2], found[3] @ found[0], points)
    return [*rows, Row("the same four round a loop: mean gap", loop.mean(), "mm", note=f"at most {loop.max():.2f} mm")]


def _gliomas() -> list[Row]:
    with (SAMPLE_DATA / "gliomas" / "cases.csv").open() as file:
        cases = [row["case"] for row in csv.DictReader(file) if row["split"] == "train"][::EVERY_NTH_GLIOMA]
    results: dict[str, list[tuple[float, float]]] = {"FLAIR": [], "FLAIR as 5 mm slices": []}
    misses = []
    for seed, case in enumerate(cases):
        t1c, flair = (read_nifti(SAMPLE_DATA / "gliomas" / case / f"{name}.nii.gz") for name in ("t1c", "flair"))
        motion = random_motion(seed, degrees=30, mm=60)
        for found, scan in zip(results.values(), (flair, _thick(flair, axis=seed % 3)), strict=True):
            result = register_rigid(fixed=t1c, moving=moved(scan, motion))
            found.append((errors_mm(result.fixed_to_moving, motion, brain_points(t1c)).mean(), result.quality))
        levels = build_pyramid(t1c).fine, build_pyramid(flair).fine
        misses.append(alignment_quality(random_motion(seed, degrees=0, mm=3), *levels))
    rows = []
    for name, found in results.items():
        errors, qualities = np.transpose(found)
        quality = f"quality {min(qualities):.2f} to {max(qualities):.2f}"
        note = f"{len(cases)} gliomas; median {np.median(errors):.2f} mm; {quality}"
        rows.append(Row(f"{name} moved by 30° and 60 mm: worst mean error", max(errors), "mm", note=note))
    return [*rows, Row("best quality of a 3 mm miss", max(misses), "", REVIEW_BELOW, f"{len(cases)} gliomas")]


def _healthy_heads() -> list[Row]:
    paths = sorted((SAMPLE_DATA / "heads" / "ixi").glob("*_t1.nii.gz"))
    heads = [(read_nifti(path), read_nifti(str(path).replace("_t1.", "_brain."))) for path in paths]
    strangers = [register_rigid(fixed=heads[n - 1][0], moving=head).quality for n, (head, _) in enumerate(heads)]
    # The template is symmetric, so a head and its mirror image should be given the same midline.
    mirror, gaps = random_motion(0, degrees=20, mm=40) @ np.diag([-1, 1, 1, 1]), []
    for head, brain in heads:
        both = scan_to_template(head, brain=brain) + scan_to_template(moved(head, mirror), brain=brain) @ mirror
        gaps.append(np.abs(transform_points(both, brain_points(brain))[:, 0]).max())
    return [
        Row("best quality between two people", max(strangers), "", REVIEW_BELOW, f"{len(heads)} pairs of IXI heads"),
        Row("furthest between the midlines of a head and its mirror image", max(gaps), "mm", note="the same heads"),
    ]


def _thick(scan: Volume, *, axis: int, slices: int = 5) -> Volume:
    lines = np.moveaxis(scan.array, axis, 0)
    means = lines[: len(lines) // slices * slices].reshape(-1, slices, *lines.shape[1:]).mean(axis=1)
    to_source = np.eye(4)
    to_source[axis, [axis, 3]] = slices, (slices - 1) / 2
    return Volume(np.moveaxis(means, 0, axis), scan.affine @ to_source)
