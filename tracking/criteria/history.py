"""What the criteria read: a patient's scans and dated facts. None always means unknown."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

# Stands in for the missing start or end of a course: six weeks of fractions, and room for breaks.
LONGEST_COURSE = timedelta(weeks=8)
ZERO = Decimal(0)
ALWAYS = date.min

# Fields named `date` hide the type inside their class.
Day = date


def exact(value: float | Decimal | None) -> Decimal | None:
    """The number that was meant: six decimals are finer than any voxel, and drop binary noise (6.299999999999999)."""
    return None if value is None else Decimal(f"{value:.6f}".rstrip("0").rstrip("."))


class NewLesion(NamedTuple):
    ml: Decimal | None = None
    measurable: bool | None = None
    outside_field: bool | None = None
    # Who or what placed it, as a phrase: "the reader".
    placed_by: str = ""
    # It was new on an earlier scan, and is measurable for the first time on this one.
    seen_before: bool = False

    @property
    def text(self) -> str:
        if self.seen_before:
            return "a lesion that was new on an earlier scan and is now measurable"
        size = "" if self.ml is None else f" of {self.ml} mL"
        place = {True: " outside the radiation field", False: " inside the radiation field", None: ""}
        return (
            f"a new lesion{size}{place[self.outside_field]}{f' (so {self.placed_by} says)' if self.placed_by else ''}"
        )


class Scan(NamedTuple):
    date: date
    enhancing_ml: Decimal | None
    flair_ml: Decimal | None
    # The caller's own number for the scan. It also orders scans of one day.
    key: int = 0
    failed: bool = False
    bevacizumab: bool | None = None
    steroid_mg: Decimal | None = None
    clinical_decline: bool = False
    new_lesions: tuple[NewLesion, ...] = ()
    # Why new lesions could not be looked for, where they should have been.
    new_lesions_unknown: str = ""
    measurable: bool | None = None
    diameter_product_mm2: Decimal | None = None
    # What measured the volumes, as a phrase, and which of the scan's segmentations they are from.
    model: str = ""
    version: int | None = None

    @property
    def is_usable(self) -> bool:
        return not self.failed and (self.enhancing_ml is not None or self.flair_ml is not None)

    def may_reach(self, lesion: NewLesion, least_ml: Decimal) -> bool:
        """A lesion of unknown size is no larger than all of the scan's enhancement."""
        most_ml = self.enhancing_ml if lesion.ml is None else lesion.ml
        return most_ml is None or most_ml >= least_ml


class Surgery(NamedTuple):
    date: date
    # True for tumour, False for treatment effect only.
    found_tumor: bool | None = None
    # A table's row tells of a treatment still to come only to its own scan and later ones.
    known_from: Day = ALWAYS


class Course(NamedTuple):
    """Radiotherapy. One of the two dates may be unknown."""

    start: date | None
    end: date | None
    known_from: Day = ALWAYS

    @property
    def first_day(self) -> date:
        return self.start or self.last_day - LONGEST_COURSE

    @property
    def last_day(self) -> date:
        return self.end or (self.start or date.min) + LONGEST_COURSE


@dataclass(frozen=True, kw_only=True)
class History:
    scans: tuple[Scan, ...]
    operations: tuple[Surgery, ...] = ()
    courses: tuple[Course, ...] = ()
    no_radiotherapy: bool = False
    bevacizumab_starts: tuple[date, ...] = ()
    idh_mutant: bool | None = None
    diagnosis_date: date | None = None
    # A clinical decline that no scan has followed yet.
    decline_date: date | None = None
    death_date: date | None = None
    last_contact_date: date | None = None


def is_preoperative(day: date, operation_dates: Iterable[date], first_rt_day: date | None = None) -> bool:
    """Before the first operation. After radiotherapy, the operation on record cannot have been the first."""
    first = min(operation_dates, default=None)
    return first is not None and day < first and (first_rt_day is None or day < first_rt_day)
