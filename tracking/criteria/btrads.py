"""BT-RADS: each scan against the previous one since the latest operation. The first line that fits decides."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from tracking.criteria.change import COMPARTMENTS, Change, Compartment, compare, volume
from tracking.criteria.explanation import Explanation, not_scored, sentence
from tracking.criteria.history import ZERO, History, Scan
from tracking.criteria.rules import BtradsRules
from tracking.criteria.setting import Radiotherapy, Setting

MEANINGS = {
    "0": "baseline",
    "1a": "improved",
    "1b": "improved, perhaps by medication",
    "2": "unchanged",
    "3a": "worse, treatment effect favoured",
    "3b": "worse, indeterminate",
    "3c": "worse, tumour favoured",
    "4": "worse, highly suspicious for progression",
}
SCORES = tuple(MEANINGS)
NEXT_STEPS = {
    **dict.fromkeys(("0", "1a", "1b", "2"), "routine follow-up"),
    **dict.fromkeys(("3a", "3b"), "earlier follow-up"),
    "3c": "earlier follow-up, or weigh a change of treatment",
    "4": "weigh a change of treatment",
}


@dataclass(slots=True, kw_only=True)
class BtradsResult(Explanation):
    # Empty where the scan is not scored.
    score: str = ""
    compared_with: Scan | None = None
    enhancing: Change | None = None
    flair: Change | None = None
    # Whether the next scan follows one that was worse. A mixed 3b passed no cutoff, so it was not.
    worse: bool = False

    def decide(self, score: str, because: str) -> None:
        self.score = score
        self.sentences.append(f"{because[0].upper()}{because[1:]}: {score}, {MEANINGS[score]}.")


def score_btrads(settings: Iterable[Setting], history: History, rules: BtradsRules) -> Iterator[BtradsResult]:
    # Where the previous scan lacks a volume, that compartment is compared with the last scan that has it.
    last_known: dict[Compartment, Scan] = {}
    previous: Scan | None = None
    was_worse = False
    # Against each other, two studies of one day would read as unchanged and hide what both show.
    for _, same_day in groupby(settings, lambda setting: setting.scan.date):
        scored = []
        for setting in same_day:
            scan = setting.scan
            result = BtradsResult(rules=rules.title)
            if not scan.is_usable:
                result.sentences.append(not_scored(scan))
            elif result.ask("Is this a baseline scan?", bool(setting.baseline_because), setting.baseline_because):
                last_known.clear()
                result.lacks(setting.missing)
                result.decide("0", setting.baseline_because)
            elif previous:
                result.compared_with = previous
                result.enhancing = compare("enhancing", last_known.get("enhancing"), scan, rules.enhancing_smallest_ml)
                result.flair = compare("FLAIR", last_known.get("FLAIR"), scan, rules.flair_smallest_ml)
                _FollowUp(result, setting, previous, was_worse, history, rules).score()
            if result.score:
                scored.append((scan, result.worse))
            yield result
        for scan, worse in scored:
            previous, was_worse = scan, worse
            last_known.update({name: scan for name in COMPARTMENTS if volume(scan, name) is not None})


@dataclass(slots=True)
class _FollowUp:
    result: BtradsResult
    setting: Setting
    previous: Scan
    was_worse: bool
    history: History
    rules: BtradsRules

    def score(self) -> None:
        result, scan = self.result, self.setting.scan
        changes = []
        for compartment, change in zip(COMPARTMENTS, (result.enhancing, result.flair), strict=True):
            if change is None or change.since is not self.previous:
                lacking = scan if volume(scan, compartment) is None else self.previous
                result.lacks(f"the {compartment} volume of {lacking.date}")
            if change:
                changes.append(change)
        if not changes:
            result.decide("0", "no earlier scan has a volume that this one has")
            return
        numbers = ", ".join(
            change.text if change.since is self.previous else f"{change.text} since {change.since.date}"
            for change in changes
        )
        result.sentences.append(f"Against {self.previous.date}: {numbers}.")
        if not (self._new_lesion() or self._worse(numbers) or self._mixed() or self._better()):
            result.decide("2", "neither compartment passed a cutoff")
        for change in changes:
            result.note_models(scan, change.since)

    def _new_lesion(self) -> bool:
        result, scan = self.result, self.setting.scan
        if not self.rules.asks_new_lesion:
            return False
        question = "Is there a new enhancing lesion outside the radiation field?"
        result.lacks(scan.new_lesions_unknown)
        lesions = [lesion for lesion in scan.new_lesions if not lesion.seen_before]
        if not lesions:
            return result.ask(question, False)
        smallest = self.rules.enhancing_smallest_ml
        counted = [lesion for lesion in lesions if scan.may_reach(lesion, smallest)]
        if not counted:
            too_small = f"the new lesion is under the {smallest} mL that counts"
            result.sentences.append(sentence(too_small))
            return result.ask(question, False, too_small)
        lesion = max(counted, key=lambda lesion: (bool(lesion.outside_field), lesion.outside_field is None))
        if not result.ask(question, lesion.outside_field is not False, lesion.text):
            result.sentences.append(sentence(f"there is {lesion.text}"))
            return False
        # Calling a scan with a new lesion unchanged would be the worse mistake.
        if lesion.outside_field is None:
            result.lacks("the new lesion's place (taken as outside the radiation field)")
        if lesion.ml is None:
            result.lacks("the new lesion's size")
        result.worse = True
        result.decide("4", f"there is {lesion.text}")
        return True

    def _passed(self, enhancing: Decimal, flair: Decimal, *, falling: bool = False) -> list[str]:
        """Each compartment that passed its cutoff, in words."""
        return [
            f"{change.compartment} {'passed -' if falling else 'passed +'}{cutoff}%"
            for change, cutoff in ((self.result.enhancing, enhancing), (self.result.flair, flair))
            if change and (change.fell(cutoff) if falling else change.rose(cutoff))
        ]

    def _worse(self, numbers: str) -> bool:
        result, rules = self.result, self.rules
        worse = self._passed(rules.enhancing_worse, rules.flair_worse)
        question = f"Is enhancing up by {rules.enhancing_worse}%, or FLAIR by {rules.flair_worse}%?"
        if not result.ask(question, bool(worse), numbers):
            return False
        result.worse = True
        radiotherapy = self.setting.radiotherapy
        found = " and ".join(worse)
        if rules.recurrence_before_window and self._recurrence(""):
            return True
        if self._in_window(radiotherapy):
            result.decide("3a", f"{found}, {radiotherapy.text}, inside the {rules.window_days}-day window")
        elif not rules.recurrence_before_window and self._recurrence(f", {radiotherapy.text}"):
            pass
        elif result.ask("Was the previous scan worse too?", self.was_worse):
            result.decide("3c", f"{found}, {radiotherapy.text}, and the previous scan was worse too")
        elif result.ask("Are both compartments worse?", len(worse) == 2):
            result.decide("3c", f"both compartments are worse, as {found}, {radiotherapy.text}")
        else:
            result.decide("3b", f"{found}, {radiotherapy.text}, short of recurrence and not twice running")
        return True

    def _in_window(self, radiotherapy: Radiotherapy) -> bool:
        days, window = radiotherapy.days_since_end, self.rules.window_days
        self.result.lacks(radiotherapy.missing)
        question = f"Is it during radiotherapy, or less than {window} days after it ended?"
        return self.result.ask(question, days is not None and (days <= 0 or days < window), radiotherapy.text)

    def _recurrence(self, when: str) -> bool:
        rules = self.rules
        passed = " and ".join(self._passed(rules.enhancing_recurrence, rules.flair_recurrence))
        question = f"Is enhancing up by {rules.enhancing_recurrence}%, or FLAIR by {rules.flair_recurrence}%?"
        if self.result.ask(question, bool(passed), passed):
            self.result.decide("4", f"{passed}, the cutoff for recurrence{when}")
        return bool(passed)

    def _mixed(self) -> bool:
        result, cutoff = self.result, self.rules.flair_mixed
        enhancing, flair = result.enhancing, result.flair
        mixed = bool(self.was_worse and flair and flair.fell(cutoff) and enhancing and not enhancing.fell(ZERO))
        if result.ask(f"After a worse scan, has FLAIR fallen by {cutoff}% while enhancing has not fallen?", mixed):
            result.decide("3b", f"mixed, as after a worse scan FLAIR passed -{cutoff}% and enhancing did not fall")
        return mixed

    def _better(self) -> bool:
        result, rules = self.result, self.rules
        better = " and ".join(self._passed(rules.enhancing_better, rules.flair_better, falling=True))
        question = f"Is enhancing down by {rules.enhancing_better}%, or FLAIR by {rules.flair_better}%?"
        if not result.ask(question, bool(better), better):
            return False
        drugs = self._drugs_that_could_explain()
        if result.ask("Did bevacizumab begin, or the steroid dose rise?", bool(drugs), drugs):
            result.decide("1b", f"{better}, and {drugs}")
        else:
            result.decide("1a", f"{better}, with no bevacizumab start or steroid rise on record")
        return True

    def _drugs_that_could_explain(self) -> str:
        scan, previous = self.setting.scan, self.previous
        if (scan.bevacizumab and previous.bevacizumab is False) or any(
            previous.date <= start < scan.date for start in self.history.bevacizumab_starts
        ):
            return "bevacizumab began"
        before, after = previous.steroid_mg, scan.steroid_mg
        if before is not None and after is not None and after > before:
            return f"the steroid dose rose from {before} to {after} mg"
        # An empty cell before a filled one most often means that the drug was not yet given.
        if scan.bevacizumab and previous.bevacizumab is None:
            self.result.lacks(f"bevacizumab use on {previous.date} (taken as none)")
            return "bevacizumab began"
        if after and before is None:
            self.result.lacks(f"the steroid dose on {previous.date} (taken as none)")
            return f"a steroid dose of {after} mg is on record"
        if scan.bevacizumab is None and not previous.bevacizumab:
            self.result.lacks("bevacizumab use")
        if after is None:
            self.result.lacks("the steroid dose")
        return ""
