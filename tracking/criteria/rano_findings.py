"""The RANO questions that need no more than the scan and its baseline."""

from decimal import Decimal

from tracking.criteria.change import Change, percent_text
from tracking.criteria.history import NewLesion, Scan
from tracking.criteria.rano_result import RanoResult
from tracking.criteria.rules import MEASURABLE_ML, RanoRules

PRODUCT_PROGRESSION_PERCENT = 25
PRODUCT_RESPONSE_PERCENT = 50


def counted_lesion(scan: Scan, rules: RanoRules, *, watching: bool) -> NewLesion | None:
    """The new lesion that counts, one outside the field first. `watching`: one since the baseline was too small."""
    counted = []
    for lesion in scan.new_lesions:
        if lesion.seen_before:
            counts = watching
        elif rules.new_lesion_must_be_measurable and lesion.measurable is not None:
            counts = lesion.measurable
        else:
            least = MEASURABLE_ML if rules.new_lesion_must_be_measurable else rules.enhancing_smallest_ml
            counts = scan.may_reach(lesion, least)
        if counts:
            counted.append(lesion)
    return max(counted, key=lambda lesion: bool(lesion.outside_field)) if counted else None


def decide_response(result: RanoResult, change: Change, rules: RanoRules) -> None:
    """For a scan with no sign of progression. `change` is from the baseline."""
    scan, baseline, cutoff = result.scan, change.since, rules.enhancing_response
    if not result.ask(f"Is enhancing down by {cutoff}% from the baseline?", change.fell(cutoff), change.text):
        result.decide("SD", "no sign of progression, and no response")
        return
    measurable = change.before >= MEASURABLE_ML if baseline.measurable is None else baseline.measurable
    if not result.ask("Was anything measurable at the baseline?", measurable):
        result.decide("SD", "nothing was measurable at the baseline, so a fall is no response")
        return
    before, after = baseline.steroid_mg, scan.steroid_mg
    if after is None or (after and before is None):
        result.lacks(f"the steroid dose on {(scan if after is None else baseline).date}")
    raised = before is not None and after is not None and after > before
    doses = f"{before} to {after} mg" if before is not None and after is not None else "not known"
    if result.ask("Was the steroid dose raised since the baseline?", raised, doses):
        result.decide("SD", f"enhancing passed -{cutoff}%, but the steroid dose rose from {doses}")
        return
    if result.ask("Is all enhancement gone, off steroids?", not change.after and not after):
        category, because = "CR", "no enhancement is left, with no steroid on record"
    elif change.after:
        category, because = "PR", f"enhancing passed -{cutoff}% from the baseline, with no steroid rise on record"
    else:
        category, because = "PR", "no enhancement is left, but steroids are still taken"
    result.decide(category, because)
    result.status = "preliminary"


def bidimensional(now: Decimal | None, *, first: Decimal | None, least: Decimal | None) -> str:
    """What the classic measure would say. It is reported beside the volumes and does not decide."""
    if now is None or first is None or least is None:
        return ""
    if now > least and (now - least) * 100 >= least * PRODUCT_PROGRESSION_PERCENT:
        category = "PD"
    else:
        category = "PR" if first and (first - now) * 100 >= first * PRODUCT_RESPONSE_PERCENT else "SD"
    return (
        f"Summed diameter products: {now:.0f} mm², against {least:.0f} at the nadir ({percent_text(least, now)}) "
        f"and {first:.0f} at the baseline ({percent_text(first, now)}), which alone would be {category}."
    )
