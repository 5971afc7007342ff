"""Reading studies: a real one, a synthetic one of thousands of files, and what is over a limit."""

import io
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from benchmarks.timing import LIT, SAMPLE_DATA, Row, run_process, start_django
from inference.formats.limits import MAX_FILES
from tests.dicom_series import slices, small_volume

READ = """
import sys
from inference.errors import LitError
from inference.formats.study import read_study
try:
    print(*read_study(sys.argv[1]))
except LitError as error:
    print(error)
"""
ANATOMICAL = {"MPRAGE POST": 176, "MPRAGE PRE": 176, "FLAIR SPACE": 176, "AX T2": 30}
SLICES_A_VOLUME = 40


def run() -> list[Row]:
    return measure(files=5000)


def measure(*, files: int) -> list[Row]:
    start_django()
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        studies = {f"a synthetic study of {files:,} files": _large_study(folder / "large.zip", files)}
        if (real := SAMPLE_DATA / "dicom/remind-022.zip").exists():
            studies["remind-022.zip"] = real
            rows.append(_process("`lit convert` remind-022.zip", [*LIT, "convert", real, "--out", folder / "out"]))
        _take_in(_large_study(folder / "warm.zip", 0))
        for label, path in studies.items():
            rows.append(_process(f"choose and read the series of {label}", [sys.executable, "-c", READ, path]))
            rows.append(Row(f"a warm worker pseudonymises and stores {label}", _take_in(path)))
        with zipfile.ZipFile(folder / "many.zip", "w") as archive:
            for number in range(2 * MAX_FILES):
                archive.writestr(str(number), b"")
        rows.append(
            _process(f"refuse a zip of {2 * MAX_FILES:,} files", [sys.executable, "-c", READ, folder / "many.zip"])
        )
    return rows


def _process(work: str, command: list[str | Path]) -> Row:
    cost = run_process(command)
    return Row(work, cost.seconds, note=f"whole process, {cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:.0f} MB")


def _take_in(archive: Path) -> float:
    from django.core.files import File

    from tracking.intake.steps import prepare_visit
    from tracking.intake.submit import submit
    from tracking.models.accounts import Project

    with archive.open("rb") as file:
        job = submit(Project.objects.create(name=archive.name), patient=None, user=None, files=[File(file)])
    start = time.perf_counter()
    prepare_visit(job)
    return time.perf_counter() - start


def _large_study(path: Path, files: int) -> Path:
    """Four anatomical series of 256 by 256 pixels, and a perfusion series that makes up the number."""
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, count: int, time_point: int = 0) -> None:
            seed = sum(name.encode())
            volume = small_volume((256, 256, count if files else 10), (1, 1, 176 / count), seed=seed)
            tags = {"StudyInstanceUID": "1.2.3", "SeriesInstanceUID": f"1.2.3.{seed}", "AcquisitionNumber": time_point}
            for dataset in slices(volume, description=name, **tags):
                dataset.save_as(data := io.BytesIO(), enforce_file_format=True)
                archive.writestr(dataset.SOPInstanceUID, data.getvalue())

        for name, count in ANATOMICAL.items():
            add(name, count)
        for time_point in range(round((files - sum(ANATOMICAL.values())) / SLICES_A_VOLUME)):
            add("DSC", SLICES_A_VOLUME, time_point)
    return path
