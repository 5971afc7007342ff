from decimal import Decimal

import pytest

from tests.tracking.criteria.histories import assessed, day, history, lesion, scan
from tracking.criteria.assess import assess
from tracking.criteria.history import NewLesion, Surgery
from tracking.criteria.outcome import Outcome, find_outcome
from tracking.criteria.rules import Rules

VOLUMETRIC = "rano-volumetric"
PRELIMINARY, PSEUDO = "PD (preliminary)", "SD (pseudoprogression)"


def results(*scans, **options):
    return [each.rano for each in assessed(*scans, **options)]


def labels(*scans, **options):
    """Those after the first scan."""
    first, *rest = (result.label for result in results(*scans, **options))
    assert first == "baseline"
    return rest


def outcome(*scans, **facts):
    patient = history(*scans, **facts)
    return find_outcome([each.rano for each in assess(patient)], patient, Rules().rano)


def test_slow_growth_is_btrads_2_each_time_and_progression_in_the_end():
    found = assessed(scan(200, 10), scan(260, 11.5), scan(320, 13.225), scan(380, 15.209))
    assert [(each.btrads.score, each.rano.label) for each in found[1:]] == [("2", "SD"), ("2", "SD"), ("2", "PD")]


def test_the_baseline_is_the_first_scan_after_radiotherapy_only_in_rano_2():
    scans = scan(1, 10), scan(20, 11), scan(180, 20), scan(240, 21)
    assert labels(*scans) == ["SD", "baseline", "SD"]
    assert labels(*scans, rules=VOLUMETRIC) == ["SD", "PD", "PD"]
    undated = results(*scans, courses=())[2]
    assert (undated.label, undated.missing) == ("PD", ["the radiotherapy dates"])


def test_a_lesion_outside_the_field_is_not_hidden_by_the_new_baseline():
    assert labels(scan(1, 10), scan(100, 20, lesion=lesion(outside=True)), scan(200, 21)) == ["PD", "SD"]
    assert "includes a new lesion" in results(scan(1, 10), scan(100, 20, lesion=lesion(outside=False)))[1].reason


@pytest.mark.parametrize(
    ("nadir", "now", "label"), [(4.5, 6.3, "PD"), (4.5, 6.299, "SD"), (0, 0.5, "PD"), (0.4, 0.899, "PR")]
)
def test_progression_is_measured_from_the_nadir(nadir, now, label):
    last = results(scan(200, 6), scan(260, nadir), scan(320, now))[-1]
    assert (last.label, last.nadir.date, last.baseline.date) == (label, day(260), day(200))
    assert (Decimal(str(now)) >= last.threshold_ml) == (label == "PD")


@pytest.mark.parametrize(
    ("options", "bevacizumab", "label", "missing"),
    [
        ({"idh_mutant": False}, False, "SD", []),
        ({}, None, "SD", ["the IDH status", "bevacizumab use"]),
        ({"idh_mutant": True}, False, "PD", []),
        ({"idh_mutant": False}, True, "PD", []),
        ({"idh_mutant": False, "rules": VOLUMETRIC}, False, "PD", []),
    ],
)
def test_when_flair_counts(options, bevacizumab, label, missing):
    last = results(scan(200, 5, 30), scan(230, 5, 20), scan(260, 5, 40, bevacizumab=bevacizumab), **options)[-1]
    assert (last.label, last.missing) == (label, missing)


@pytest.mark.parametrize(
    ("facts", "second", "volumetric"),
    [
        ({"lesion": lesion(0.6, measurable=True)}, "PD", "PD"),
        ({"lesion": lesion(0.6, measurable=False)}, "SD", "PD"),
        ({"lesion": lesion(0.4)}, "SD", "SD"),
        ({"lesion": lesion(None)}, "PD", "PD"),
        ({"clinical_decline": True}, "PD", "SD"),
        ({"steroid": 16}, "SD", "SD"),
    ],
)
def test_other_signs_of_progression(facts, second, volumetric):
    scans = scan(200, 5), scan(260, 5, **facts)
    assert labels(*scans) + labels(*scans, rules=VOLUMETRIC) == [second, volumetric]


@pytest.mark.parametrize("rules", ["", VOLUMETRIC])
@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([scan(154, 14)], [PRELIMINARY]),
        ([scan(155, 14)], ["PD"]),
        ([scan(120, 14, lesion=lesion(outside=True))], ["PD"]),
        ([scan(120, 10, lesion=lesion(outside=False))], [PRELIMINARY]),
        ([scan(120, 15), scan(148, 21)], ["PD", "PD"]),
        ([scan(120, 15), scan(147, 21)], [PRELIMINARY, PRELIMINARY]),
        ([scan(120, 15), scan(148, 20.999)], [PSEUDO, "SD"]),
        ([scan(100, 15), scan(110, 16), scan(130, 21), scan(140, 22)], ["PD", "PD", "PD", "PD"]),
        ([scan(120, 15), scan(180, 16), scan(240, 20.9), scan(300, 21)], [PSEUDO, "SD", "SD", "PD"]),
        ([scan(120, 15), scan(180, None), scan(240, 21)], ["PD", "", "PD"]),
    ],
)
def test_progression_within_12_weeks_of_radiotherapy(later, expected, rules):
    assert labels(scan(80, 10), *later, rules=rules) == expected


def test_flair_progression_is_confirmed_by_flair():
    assert labels(scan(80, 0, 10), scan(120, 0, 20), scan(180, 0, 28), idh_mutant=True) == ["PD", "PD"]


@pytest.mark.parametrize(("found_tumor", "label"), [(True, "PD"), (False, PSEUDO), (None, PRELIMINARY)])
def test_histology_settles_a_preliminary_progression(found_tumor, label):
    operations = (0, Surgery(day(130), found_tumor))
    assert labels(scan(80, 10), scan(120, 15), operations=operations) == [label]
    assert labels(scan(80, 10), scan(120, 15), scan(131, 30), operations=operations) == [label, "baseline"]


def test_new_radiotherapy_is_a_new_window_and_no_new_baseline():
    scans = scan(80, 10), scan(300, 15), scan(430, 22)
    assert labels(*scans, courses=((28, 70), (390, 400))) == ["PD", PRELIMINARY]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([scan(260, 3.5)], ["PR (preliminary)"]),
        ([scan(260, 3.501)], ["SD"]),
        ([scan(260, 3.5), scan(287, 3)], ["PR (preliminary)", "PR (preliminary)"]),
        ([scan(260, 3.5), scan(288, 3)], ["PR", "PR"]),
        ([scan(260, 3.5), scan(270, 4), scan(300, 3)], ["PR (preliminary)", "SD", "PR (preliminary)"]),
        ([scan(260, 3, steroid=2)], ["SD"]),
        ([scan(260, 0), scan(288, 0)], ["CR", "CR"]),
        ([scan(260, 3), scan(300, 0)], ["PR", "CR (preliminary)"]),
        ([scan(260, 0), scan(300, 0.2)], ["CR (preliminary)", "PR"]),
    ],
)
def test_a_response_is_preliminary_until_it_has_held(later, expected):
    assert labels(scan(200, 10), *later) == expected


def test_steroids_and_responses():
    assert labels(scan(200, 10, steroid=4), scan(260, 0, steroid=2)) == ["PR (preliminary)"]
    assert results(scan(200, 10), scan(260, 0, steroid=None))[1].missing == ["the steroid dose on 2024-09-17"]


def test_with_nothing_measurable_the_best_is_stable_disease():
    assert labels(scan(200, 3, measurable=False), scan(260, 0)) == ["SD"]
    assert labels(scan(200, 0.499), scan(260, 0)) == ["SD"]
    assert labels(scan(200, 0.5), scan(260, 0)) == ["CR (preliminary)"]


def test_unknown_and_failed_volumes_are_no_nadir():
    assert labels(scan(200, 10), scan(220, None), scan(240, 1, failed=True), scan(260, 10)) == ["", "", "SD"]
    assert labels(scan(200, None), scan(220, 10), scan(260, 14)) == ["", "PD"]


@pytest.mark.parametrize(("product", "category"), [(500, "PD"), (499, "SD"), (200, "PR")])
def test_diameter_products_are_reported_and_do_not_decide(product, category):
    scans = scan(200, 5, diameter_product_mm2=Decimal(400)), scan(260, 5, diameter_product_mm2=Decimal(product))
    last = results(*scans)[1]
    assert last.label == "SD" and last.bidimensional.endswith(f"would be {category}.")


def test_confirmed_progression_is_dated_to_the_first_scan():
    found = outcome(scan(80, 10), scan(120, 15), scan(180, 21), scan(240, 0), scan(300, 0), death_date=day(350))
    assert found == Outcome(day(0), "PD", 50, day(120), 120, True, 350, True)


def test_outcome_of_a_living_responder_is_censored():
    found = outcome(scan(80, 10), scan(200, 3), scan(260, 0), last_contact_date=day(300))
    assert found == Outcome(day(0), "PR", -100, None, 260, False, 300, False)


def test_outcome_without_progression():
    assert outcome(scan(80, 10), scan(200, 3), death_date=day(220)) == (day(0), "SD", -70, None, 220, True, 220, True)
    assert outcome(scan(80, 10), scan(120, 15)).best_response == ""
    assert outcome(operations=(), courses=()) == Outcome()


def test_a_new_lesion_is_progression_once_it_is_measurable_unless_the_baseline_had_it():
    small, grown = lesion(0.6, measurable=False), NewLesion(measurable=True, seen_before=True)
    later = scan(300, 11, lesion=grown)
    assert labels(scan(100, 10), scan(200, 10, lesion=small), later) == ["SD", "PD"]
    assert labels(scan(1, 10), scan(100, 10, lesion=small), later) == ["baseline", "SD"]


def test_a_baseline_that_takes_in_a_new_lesion_of_unknown_place_is_provisional():
    second = results(scan(1, 10), scan(100, 10, lesion=lesion()))[1]
    assert second.label == "baseline" and "new lesion's place" in second.missing[0]
