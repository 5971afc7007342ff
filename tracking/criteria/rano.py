"""RANO: response against the baseline, progression against the smallest volume since (the nadir)."""

from collections.abc import Iterable
from decimal import Decimal

from tracking.criteria.change import COMPARTMENTS, Change, Compartment, compare, volume
from tracking.criteria.explanation import not_scored, sentence
from tracking.criteria.history import History, NewLesion, Scan
from tracking.criteria.rano_findings import bidimensional, counted_lesion, decide_response
from tracking.criteria.rano_result import MEANINGS, RanoResult, Response
from tracking.criteria.rules import HOLD_DAYS, RANO_WINDOW_DAYS, RanoRules
from tracking.criteria.setting import Setting

__all__ = ["CATEGORIES", "MEANINGS", "RanoResult", "score_rano"]

CATEGORIES = tuple(MEANINGS)


def score_rano(settings: Iterable[Setting], history: History, rules: RanoRules) -> list[RanoResult]:
    """A list, because a later scan or an operation settles what was preliminary."""
    results = []
    period: _Period | None = None
    for setting in settings:
        result = RanoResult(rules=rules.title, scan=setting.scan)
        results.append(result)
        if not setting.scan.is_usable:
            result.sentences.append(not_scored(setting.scan))
        elif period is None or setting.baseline_because:
            if period:
                period.settle_by_histology()
            period = _Period(setting, history, rules)
            result.ask("Is this a baseline scan?", True, setting.baseline_because)
            result.lacks(setting.missing)
            result.decide("baseline", setting.baseline_because)
        else:
            period.assess(result, setting)
    if period:
        period.settle_by_histology()
    return results


class _Period:
    """The scans from one operation to the next."""

    def __init__(self, first: Setting, history: History, rules: RanoRules) -> None:
        self.history, self.rules = history, rules
        self.began = first.operation.date if first.operation else None
        self.awaits_new_baseline = rules.baseline_after_radiotherapy and not self._follows_radiotherapy(first)
        self.preliminary: list[RanoResult] = []
        self.since_preliminary: list[Scan] = []
        # The course after which progression is no longer in doubt.
        self.progressed_after: object = None
        self.partial, self.complete = Response("PR"), Response("CR")
        self.today: list[tuple[Scan, bool]] = []
        self._rebase(first.scan)

    def _follows_radiotherapy(self, setting: Setting) -> bool:
        course, days = setting.radiotherapy.course, setting.radiotherapy.days_since_end
        return bool(course and days and days > 0 and (self.began is None or course.last_day >= self.began))

    def _rebase(self, scan: Scan) -> None:
        self.baseline = scan
        self.nadirs: dict[Compartment, Scan] = {}
        self.restarted = False
        self.watches_new_lesion = False
        self.least_product: Decimal | None = None
        self.since_preliminary.clear()
        self._remember(scan)

    def _remember(self, scan: Scan) -> None:
        if self.baseline.enhancing_ml is None and scan.enhancing_ml is not None:
            self.baseline = scan
        for compartment in COMPARTMENTS:
            value, nadir = volume(scan, compartment), self.nadirs.get(compartment)
            if value is not None and (nadir is None or value < (volume(nadir, compartment) or 0)):
                self.nadirs[compartment] = scan
        product = scan.diameter_product_mm2
        if product is not None and (self.least_product is None or product < self.least_product):
            self.least_product = product
        if self.preliminary:
            self.since_preliminary.append(scan)

    def _close_day(self) -> None:
        """A scan becomes a baseline or a nadir only for later days: two studies of one day differ by method alone."""
        for scan, is_baseline in self.today:
            if is_baseline:
                self.awaits_new_baseline = False
                self._rebase(scan)
            else:
                self._remember(scan)
        self.today.clear()

    def assess(self, result: RanoResult, setting: Setting) -> None:
        scan = setting.scan
        if self.today and self.today[0][0].date < scan.date:
            self._close_day()
        confirmation = self._settle_by_growth(scan)
        new_baseline = self.awaits_new_baseline and self._follows_radiotherapy(setting)
        lesion = counted_lesion(scan, self.rules, watching=self.watches_new_lesion)
        if scan.new_lesions and not lesion and not scan.new_lesions[0].seen_before:
            self.watches_new_lesion = True
        # A new baseline does not hide progression that radiotherapy cannot explain.
        if new_baseline and not confirmation and not (lesion and lesion.outside_field):
            because = f"the first scan after radiotherapy ({setting.radiotherapy.text})"
            result.ask("Is this a baseline scan?", True, because)
            result.lacks(setting.radiotherapy.missing)
            result.decide("baseline", because)
            if lesion:
                result.sentences.append(sentence(f"it includes {lesion.text}"))
                if lesion.outside_field is None:
                    result.lacks("the new lesion's place (taken as inside the radiation field)")
        else:
            result.ask("Is this a baseline scan?", False)
            self._follow_up(result, setting, lesion, confirmation)
        self._track_response(result)
        self.today.append((scan, new_baseline))

    def _follow_up(self, result: RanoResult, setting: Setting, lesion: NewLesion | None, confirmation: str) -> None:
        scan, rules = setting.scan, self.rules
        smallest = rules.enhancing_smallest_ml
        growth = compare("enhancing", self.nadirs.get("enhancing"), scan, smallest)
        response = (
            growth if growth and growth.since is self.baseline else compare("enhancing", self.baseline, scan, smallest)
        )
        result.baseline, result.from_baseline = self.baseline, response
        if growth and response:
            result.nadir = growth.since
            result.threshold_ml = growth.before + max(growth.before * rules.enhancing_progression / 100, smallest)
            if growth is response:
                result.sentences.append(f"Against the baseline and nadir of {self.baseline.date}: {growth.text}.")
            else:
                result.sentences.append(
                    f"Against the nadir of {growth.since.date}{' (since the pseudoprogression)' * self.restarted}: "
                    f"{growth.text}; "
                    f"against the baseline of {self.baseline.date}: {response.text}."
                )
        else:
            result.lacks(f"the enhancing volume of {(scan if scan.enhancing_ml is None else self.baseline).date}")

        signs = self._signs_of_progression(result, growth, lesion)
        if confirmation:
            result.ask("Does it confirm a preliminary progression?", True, confirmation)
            result.decide("PD", f"{confirmation}, which confirms the preliminary progression")
        elif signs:
            self._progression(result, setting, " and ".join(signs), lesion)
        elif response:
            decide_response(result, response, rules)
        else:
            result.sentences.append("Not scored: there is no enhancing volume to compare.")
        if result.is_progression:
            self.progressed_after = setting.radiotherapy.course
        if growth:
            result.note_models(scan, growth.since)
            result.note_models(scan, self.baseline)
        result.bidimensional = bidimensional(
            scan.diameter_product_mm2, first=self.baseline.diameter_product_mm2, least=self.least_product
        )

    def _signs_of_progression(self, result: RanoResult, growth: Change | None, lesion: NewLesion | None) -> list[str]:
        scan, rules = result.scan, self.rules
        signs = []
        cutoff = rules.enhancing_progression
        if growth and result.ask(f"Is enhancing up by {cutoff}% from the nadir?", growth.rose(cutoff), growth.text):
            signs.append(f"enhancing passed +{cutoff}%")
        if flair := self._flair_progression(result, decisive=not signs):
            result.by_flair = True
            signs.append(flair)
        kind = "new measurable lesion" if rules.new_lesion_must_be_measurable else "new lesion"
        if result.ask(f"Is there a {kind}?", lesion is not None, lesion.text if lesion else "") and lesion:
            if not signs and lesion.ml is None and lesion.measurable is None:
                result.lacks("the new lesion's size (taken as large enough)")
            signs.append(f"there is {lesion.text}")
        if rules.decline_counts and result.ask("Is there clinical decline?", scan.clinical_decline):
            signs.append("there is clinical decline")
        if not signs:
            result.lacks(scan.new_lesions_unknown)
        return signs

    def _flair_progression(self, result: RanoResult, *, decisive: bool) -> str:
        scan, rules, mutant = result.scan, self.rules, self.history.idh_mutant
        counts = rules.flair_always_counts or mutant or scan.bevacizumab
        growth = compare("FLAIR", self.nadirs.get("FLAIR"), scan, rules.flair_smallest_ml)
        if growth is None:
            if counts and decisive:
                result.lacks(f"the FLAIR volume of {(scan if scan.flair_ml is None else self.baseline).date}")
            return ""
        cutoff = rules.flair_progression
        rose = growth.rose(cutoff)
        if counts:
            result.ask(f"Is FLAIR up by {cutoff}% from its nadir?", rose, growth.text)
        if counts or rose:
            aside = "" if counts else ", which counts only in IDH-mutant disease or on bevacizumab"
            result.sentences.append(f"Against its nadir of {growth.since.date}: {growth.text}{aside}.")
            result.note_models(scan, growth.since)
        if rose and not counts and decisive:
            result.lacks("the IDH status" if mutant is None else "")
            result.lacks("bevacizumab use" if scan.bevacizumab is None else "")
        return f"FLAIR passed +{cutoff}%" if rose and counts else ""

    def _progression(self, result: RanoResult, setting: Setting, signs: str, lesion: NewLesion | None) -> None:
        radiotherapy = setting.radiotherapy
        days = radiotherapy.days_since_end
        result.lacks(radiotherapy.missing)
        because = f"{signs}, {radiotherapy.text}"
        in_window = days is not None and days <= RANO_WINDOW_DAYS
        if (
            not result.ask("Is it within 12 weeks of radiotherapy?", in_window, radiotherapy.text)
            or result.ask("Is a new lesion outside the field?", bool(lesion and lesion.outside_field))
            or result.ask("Is progression already established?", self.progressed_after == radiotherapy.course)
        ):
            result.decide("PD", because)
            return
        if lesion and lesion.outside_field is None:
            result.lacks("the new lesion's place")
        result.decide("PD", f"{because}, so within 12 weeks of it", "preliminary")
        self.preliminary.append(result)

    def _track_response(self, result: RanoResult) -> None:
        if not result.category:
            return
        for response, meets in ((self.partial, ("PR", "CR")), (self.complete, ("CR",))):
            if result.category in meets:
                response.extend(result)
            elif response.since:
                response.end(result.scan.date)

    def _settle_by_growth(self, scan: Scan) -> str:
        """The first scan four weeks or more after a preliminary progression settles it. Gives the confirmation."""
        if not self.preliminary or (scan.date - self.preliminary[0].scan.date).days < HOLD_DAYS:
            return ""
        first, rules = self.preliminary[0], self.rules
        changes = [compare("enhancing", first.scan, scan, rules.enhancing_smallest_ml)]
        if first.by_flair:
            changes.append(compare("FLAIR", first.scan, scan, rules.flair_smallest_ml))
        known = [change for change in changes if change]
        if not known:
            return ""
        cutoff = rules.enhancing_progression
        confirmed = any(change.rose(cutoff) for change in known)
        numbers = f"{', '.join(change.text for change in known)} from {first.scan.date} to {scan.date}"
        because = f"{numbers} {'is a' if confirmed else 'is no'} further +{cutoff}%"
        self._settle(confirmed, because)
        if confirmed:
            return because
        # Measured from the old nadir, the same harmless swelling would be progression again at once.
        self.nadirs, self.least_product, self.restarted = {}, None, True
        for earlier in self.since_preliminary:
            self._remember(earlier)
        self.since_preliminary.clear()
        return ""

    def settle_by_histology(self) -> None:
        if not self.preliminary:
            return
        day = self.preliminary[0].scan.date
        later = [operation for operation in self.history.operations if operation.date > day]
        operation = min(later, key=lambda operation: (operation.date, not operation.found_tumor), default=None)
        if operation and operation.found_tumor is not None:
            found = "tumour" if operation.found_tumor else "treatment effect only"
            self._settle(operation.found_tumor, f"the operation of {operation.date} found {found}")

    def _settle(self, confirmed: bool, because: str) -> None:
        for result in self.preliminary:
            result.settle_progression(confirmed=confirmed, because=because)
        self.preliminary.clear()
        if confirmed:
            self.since_preliminary.clear()
