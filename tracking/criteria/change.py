"""One compartment's change between two scans, in exact decimals."""

from decimal import Decimal
from typing import Literal

from tracking.criteria.history import Scan

Compartment = Literal["enhancing", "FLAIR"]
COMPARTMENTS: tuple[Compartment, ...] = ("enhancing", "FLAIR")


def volume(scan: Scan, compartment: Compartment) -> Decimal | None:
    return scan.enhancing_ml if compartment == "enhancing" else scan.flair_ml


def percent_text(before: Decimal, after: Decimal) -> str:
    if before == after:
        return "no change"
    if not before:
        return "from zero"
    # Cut, not rounded: +39.96% must not read as the +40% that it did not reach.
    tenths = int(abs(after - before) * 1000 // before)
    return f"{'+' if after > before else '-'}{tenths // 10}{f'.{tenths % 10}' if tenths % 10 else ''}%"


class Change:
    """Cutoffs are inclusive. Growth from zero passes every percentage, once it reaches the smallest change."""

    __slots__ = ("after", "before", "compartment", "counts", "delta", "since", "text")

    def __init__(
        self, compartment: Compartment, since: Scan, before: Decimal, after: Decimal, smallest_ml: Decimal
    ) -> None:
        self.compartment = compartment
        self.since = since
        self.before = before
        self.after = after
        self.delta = delta = after - before
        self.counts = bool(delta) and abs(delta) >= smallest_ml
        too_small = f", under the {smallest_ml} mL that counts" if delta and not self.counts else ""
        self.text = f"{compartment} {before!s} to {after!s} mL ({percent_text(before, after)}{too_small})"

    def rose(self, percent: Decimal) -> bool:
        return self.counts and self.delta > 0 and self.delta * 100 >= self.before * percent

    def fell(self, percent: Decimal) -> bool:
        return self.counts and self.delta < 0 and self.delta * -100 >= self.before * percent

    @property
    def percent(self) -> float | None:
        if self.before:
            return float(self.delta * 100 / self.before)
        return None if self.delta else 0.0


def compare(compartment: Compartment, since: Scan | None, scan: Scan, smallest_ml: Decimal) -> Change | None:
    """None where either volume is unknown."""
    if since is None:
        return None
    before, after = volume(since, compartment), volume(scan, compartment)
    if before is None or after is None:
        return None
    return Change(compartment, since, before, after, smallest_ml)
