"""Scoring tables, and importing volumes and REDCap exports, on simulated patients."""

import csv
import random
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.timing import LIT, Row, run_process

ROWS_A_PATIENT = 10
VISIT_COLUMNS = "patient date enhancing_ml flair_ml surgery_date rt_end_date bevacizumab steroid_mg new_lesion"
REDCAP_COLUMNS = (
    "record_id redcap_repeat_instrument redcap_repeat_instance sex idh age_at_diagnosis surgery_date surgery_extent "
    "rt_start_date rt_end_date performance_date kps ecog steroid_start_date steroid_mg weight symptoms___1 symptoms___2"
)


def _began(patient: int) -> date:
    return date(2012, 1, 1) + timedelta(days=patient % 3000)


def _visits(rows: int) -> Iterator[dict[str, object]]:
    chance = random.Random(0)
    for patient in range(rows // ROWS_A_PATIENT):
        began, enhancing, flair = _began(patient), chance.uniform(0, 8), chance.uniform(5, 50)
        for visit in range(ROWS_A_PATIENT):
            enhancing, flair = (
                min(enhancing * chance.uniform(0.5, 1.7), 150),
                min(flair * chance.uniform(0.6, 1.6), 300),
            )
            yield {
                "patient": f"P{patient}",
                "date": began + timedelta(days=1 + 60 * visit),
                "enhancing_ml": round(enhancing, 3),
                "flair_ml": round(flair, 3),
                "surgery_date": began,
                "rt_end_date": began + timedelta(days=70),
                "bevacizumab": int(visit > 6),
                "steroid_mg": 4 * (visit < 3),
                "new_lesion": int(chance.random() < 0.03),
            }


def _export(rows: int) -> Iterator[dict[str, object]]:
    chance = random.Random(0)
    for patient in range(rows // ROWS_A_PATIENT):
        began, record = _began(patient), {"record_id": f"P{patient}"}
        yield record | {
            "sex": chance.choice(["female", "male"]),
            "idh": "wildtype",
            "age_at_diagnosis": chance.randint(30, 85),
            "surgery_date": began,
            "surgery_extent": "subtotal",
            "rt_start_date": began + timedelta(days=28),
            "rt_end_date": began + timedelta(days=70),
        }
        for instance in range(1, ROWS_A_PATIENT):
            day = began + timedelta(days=50 * instance)
            row = record | {"redcap_repeat_instrument": "follow_up", "redcap_repeat_instance": instance}
            row |= {"performance_date": day, "kps": chance.choice([60, 80, 100]), "ecog": chance.randint(0, 2)}
            row |= {"weight": chance.randint(50, 100), "symptoms___1": chance.randint(0, 1), "symptoms___2": 0}
            yield row | ({"steroid_start_date": day, "steroid_mg": 2} if instance % 4 == 0 else {})


def _write(path: Path, columns: str, rows: Iterable[dict[str, object]]) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns.split())
        writer.writeheader()
        writer.writerows(rows)
    return path


def _timed(work: str, *arguments: str | Path, limit: float | None = None) -> Row:
    cost = run_process([*LIT, *arguments])
    return Row(work, cost.seconds, limit=limit, note=f"{cost.peak_mb:.0f} MB, {cost.cpu_seconds:.1f} s of CPU")


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, medium, large = (
            _write(Path(folder, f"{rows}.csv"), VISIT_COLUMNS, _visits(rows)) for rows in (50, 10_000, 100_000)
        )
        export = _write(Path(folder, "export.csv"), REDCAP_COLUMNS, _export(100_000))
        for project in ("Volumes", "Facts"):
            run_process([*LIT, "adduser", "benchmark", "--project", project, "--role", "admin", "--no-input"])
        importing = ("redcap", "import", export, "--project", "Facts")
        return [
            _timed("`lit score`, 50 rows", "score", small, limit=1),
            _timed("import and score 10,000 visits", "import_volumes", medium, "--project", "Volumes"),
            _timed("REDCap import, 100,000 rows", *importing, limit=30),
            _timed("the same import again", *importing, limit=30),
            # Last, because its output swells this process, whose peak memory later children would inherit.
            _timed("`lit score`, 100,000 rows", "score", large, limit=10),
        ]
