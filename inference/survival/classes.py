"""Survival classes: two, split at 12 months, and three, split at 10 and 15 months."""

from bisect import bisect_right
from dataclasses import dataclass

DAYS_PER_MONTH = 365.25 / 12
YEAR_DAYS = 365.25


@dataclass(frozen=True)
class Scheme:
    name: str
    classes: tuple[str, ...]
    limits_months: tuple[int, ...]

    def classify(self, days: float, *, died: bool = True) -> str | None:
        """Someone last seen alive has a class only once they have outlived the last limit."""
        index = bisect_right(self.limits_months, days / DAYS_PER_MONTH)
        return self.classes[index] if died or index == len(self.limits_months) else None

    def describe(self, name: str) -> str:
        index = self.classes.index(name)
        if index == 0:
            return f"under {self.limits_months[0]} months"
        if index == len(self.limits_months):
            return f"over {self.limits_months[-1]} months"
        return f"{self.limits_months[index - 1]} to {self.limits_months[index]} months"


TWO_CLASSES = Scheme("two_classes", ("short", "long"), (12,))
THREE_CLASSES = Scheme("three_classes", ("short", "mid", "long"), (10, 15))
SCHEMES = (TWO_CLASSES, THREE_CLASSES)
