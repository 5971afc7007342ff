"""A scan's RANO category, and how later findings settle one that was preliminary."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from tracking.criteria.change import Change
from tracking.criteria.explanation import Explanation
from tracking.criteria.history import Scan
from tracking.criteria.rules import HOLD_DAYS

MEANINGS = {
    "baseline": "baseline",
    "CR": "complete response",
    "PR": "partial response",
    "SD": "stable disease",
    "PD": "progressive disease",
}


@dataclass(slots=True, kw_only=True)
class RanoResult(Explanation):
    scan: Scan
    # Empty where the scan is not scored.
    category: str = ""
    # "preliminary", "pseudoprogression" or nothing.
    status: str = ""
    # The best response that this scan was part of and that lasted four weeks.
    held: str = ""
    baseline: Scan | None = None
    nadir: Scan | None = None
    from_baseline: Change | None = None
    threshold_ml: Decimal | None = None
    by_flair: bool = False
    bidimensional: str = ""

    @property
    def label(self) -> str:
        return f"{self.category} ({self.status})" if self.status else self.category

    @property
    def is_progression(self) -> bool:
        return self.category == "PD" and not self.status

    def decide(self, category: str, because: str, status: str = "") -> None:
        self.category, self.status = category, status
        self.sentences.append(f"{because[0].upper()}{because[1:]}: {status and status + ' '}{MEANINGS[category]}.")

    def settle_progression(self, *, confirmed: bool, because: str) -> None:
        self.ask("Was the progression confirmed?", confirmed, because)
        self.category, self.status = ("PD", "") if confirmed else ("SD", "pseudoprogression")
        self.sentences.append(f"{'Since confirmed' if confirmed else 'It proved to be pseudoprogression'}: {because}.")


@dataclass(slots=True)
class Response:
    """An unbroken run of scans that meet one kind of response. A complete response also keeps a partial one going."""

    category: str
    since: date | None = None
    waiting: list[RanoResult] = field(default_factory=list)

    def extend(self, result: RanoResult) -> None:
        day = result.scan.date
        self.since = self.since or day
        self.waiting.append(result)
        if (day - self.since).days < HOLD_DAYS:
            return
        for each in self.waiting:
            each.held = self.category
            if each.category == self.category:
                each.status = ""
                each.ask("Has the response held for 4 weeks?", True, f"from {self.since} to {day}")
                each.sentences.append(f"It held from {self.since} to {day}.")
        self.waiting.clear()

    def end(self, day: date) -> None:
        for each in self.waiting:
            if each.category == self.category:
                each.ask("Has the response held for 4 weeks?", False, f"not met on {day}")
                each.sentences.append(f"It was never confirmed, as the scan of {day} did not bear it out.")
        self.since = None
        self.waiting.clear()
