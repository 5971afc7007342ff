import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import concordance_index, median_survival_times
from sklearn.metrics import roc_auc_score

from inference.survival.classes import THREE_CLASSES, TWO_CLASSES
from inference.survival.statistics import at_risk, auc, censoring_weights, concordance, kaplan_meier, log_rank


@pytest.mark.parametrize("seed", range(5))
def test_curves_tests_and_concordance_match_lifelines_on_tied_and_censored_times(seed):
    random = np.random.default_rng(seed)
    days, died = random.integers(0, 25, 90), random.random(90) < 0.7
    group, risk = random.integers(3, size=90), random.integers(10, size=90)

    curve, oracle = kaplan_meier(days, died), KaplanMeierFitter().fit(days, died)
    assert curve.survival == pytest.approx(oracle.survival_function_.to_numpy().ravel())
    assert np.column_stack([curve.low, curve.high]) == pytest.approx(oracle.confidence_interval_.to_numpy(), abs=1e-6)
    assert curve.median_days == oracle.median_survival_time_
    assert list(curve.median_limits_days) == median_survival_times(oracle.confidence_interval_).iloc[0].tolist()
    assert at_risk(days, curve.days).tolist() == oracle.event_table.at_risk.tolist()

    test = log_rank([(days[group == index], died[group == index]) for index in range(3)])
    expected = multivariate_logrank_test(days, group, died)
    assert (test["chi_square"], test["p"]) == pytest.approx((expected.test_statistic, expected.p_value))
    assert concordance(risk, days, died) == pytest.approx(concordance_index(days, -risk, died))
    assert auc(risk, died, days + 1.0) == pytest.approx(roc_auc_score(died, risk, sample_weight=days + 1.0))


def test_without_deaths_there_is_no_median_and_no_test():
    group = (np.array([5, 9]), np.array([False, False]))
    assert kaplan_meier(*group).median_days is None
    assert log_rank([group, group]) is None


def test_censoring_weights_recover_the_true_share_of_deaths():
    random = np.random.default_rng(0)
    death, lost = random.exponential(400, 20_000), random.uniform(0, 700, 20_000)
    days, died = np.minimum(death, lost), death <= lost
    share = np.average(died & (days <= 365), weights=censoring_weights(days, died, 365))
    assert share == pytest.approx(1 - np.exp(-365 / 400), abs=0.01)


def test_the_living_have_a_class_only_past_the_last_limit():
    assert [TWO_CLASSES.classify(days) for days in (365, 366)] == ["short", "long"]
    assert [THREE_CLASSES.classify(days) for days in (304, 305, 456, 457)] == ["short", "mid", "mid", "long"]
    assert [THREE_CLASSES.classify(days, died=False) for days in (100, 400, 457)] == [None, None, "long"]
