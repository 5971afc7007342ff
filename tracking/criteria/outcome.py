"""A patient's best response, date of progression and survival times."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tracking.criteria.history import History
from tracking.criteria.rano_result import RanoResult
from tracking.criteria.rules import MEASURABLE_ML, RANO_WINDOW_DAYS, RanoRules
from tracking.criteria.setting import radiotherapy_on

BEST_FIRST = ("CR", "PR", "SD", "PD")


class Outcome(NamedTuple):
    origin_date: date | None = None
    best_response: str = ""
    best_change_percent: float | None = None
    progression_date: date | None = None
    pfs_days: int | None = None
    pfs_event: bool = False
    os_days: int | None = None
    os_event: bool = False


def find_outcome(results: Sequence[RanoResult], history: History, rules: RanoRules) -> Outcome:
    """Times run from the first operation, else the diagnosis, else the first scan. Nothing after progression counts."""
    scan_dates = [scan.date for scan in history.scans]
    operation_dates = [operation.date for operation in history.operations]
    origin = min(operation_dates, default=None) or history.diagnosis_date or min(scan_dates, default=None)
    if origin is None:
        return Outcome()
    progression = next((result.scan.date for result in results if result.is_progression), None)
    if progression is None and rules.decline_counts and history.decline_date:
        days = radiotherapy_on(history.decline_date, history).days_since_end
        progression = history.decline_date if days is None or days > RANO_WINDOW_DAYS else None
    counted = [result for result in results if progression is None or result.scan.date <= progression]
    responses = {_response(result) for result in counted} | {"PD" if progression else ""}
    changes = [result.from_baseline for result in counted if result.from_baseline]

    death = history.death_date
    last_assessed = max((result.scan.date for result in results if result.category), default=None)
    last_alive = max(filter(None, [history.last_contact_date, *scan_dates]), default=None)
    return Outcome(
        origin_date=origin,
        best_response=next((response for response in BEST_FIRST if response in responses), ""),
        best_change_percent=min((c.percent or 0.0 for c in changes if c.before >= MEASURABLE_ML), default=None),
        progression_date=progression,
        pfs_days=_days(origin, progression or death or last_assessed),
        pfs_event=bool(progression or death),
        os_days=_days(origin, death or last_alive),
        os_event=death is not None,
    )


def _response(result: RanoResult) -> str:
    """A response that has not held counts as stable disease, and a preliminary progression as nothing yet."""
    if result.category in ("PR", "CR"):
        return result.held or "SD"
    return "SD" if result.category == "SD" else ""


def _days(origin: date, end: date | None) -> int | None:
    return None if end is None or end < origin else (end - origin).days
