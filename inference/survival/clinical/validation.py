"""Measures the clinical model on patients that it was not fitted on, always beside age alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from inference.errors import LitError
from inference.survival.classes import YEAR_DAYS
from inference.survival.clinical.fitting import fit
from inference.survival.clinical.model import ClinicalModel
from inference.survival.facts import Cohort, Facts
from inference.survival.statistics import (
    FEWEST_PATIENTS,
    auc,
    censoring_weights,
    concordance,
    kaplan_meier,
    with_interval,
)

FOLDS = 10
CALIBRATION_GROUPS = 4


def validate(cohorts: Sequence[Cohort]) -> list[dict[str, Any]]:
    """Leaves out each hospital in turn or, given only one, each tenth of its patients."""
    if len(cohorts) == 1:
        return [_cross_validate(cohorts[0])]
    reports = []
    for held_out in cohorts:
        others = [cohort for cohort in cohorts if cohort is not held_out]
        reports.append(evaluate(fit(others), held_out, method="left out of the fit"))
    return reports


def evaluate(model: ClinicalModel, cohort: Cohort, *, method: str) -> dict[str, Any]:
    return _measure(cohort, _first_year_deaths(model, cohort), method)


def _cross_validate(cohort: Cohort) -> dict[str, Any]:
    fold = np.random.default_rng(0).permutation(len(cohort.days)) % FOLDS
    predicted = np.empty((2, len(fold)))
    for held_out in range(FOLDS):
        model = fit([cohort.subset(fold != held_out)])
        predicted[:, fold == held_out] = _first_year_deaths(model, cohort.subset(fold == held_out))
    return _measure(cohort, predicted, f"{FOLDS}-fold cross-validation within one hospital")


def _first_year_deaths(model: ClinicalModel, cohort: Cohort) -> np.ndarray:
    """The probability of death within a year: a row given all the facts, and a row given age alone."""
    views = (cohort.facts, [Facts(age=facts.age) for facts in cohort.facts])
    return np.array([1 - model.survival(model.risks(view).total, [YEAR_DAYS])[:, 0] for view in views])


def _measure(cohort: Cohort, predicted: np.ndarray, method: str) -> dict[str, Any]:
    days, died, patients = cohort.days, cohort.died, len(cohort.days)
    early = died & (days <= YEAR_DAYS)
    if patients < FEWEST_PATIENTS or not early.any() or days.max() <= YEAR_DAYS:
        raise LitError(
            f"{cohort.name} cannot measure a model: that takes {FEWEST_PATIENTS} patients, "
            "some of whom died within a year and some of whom outlived it."
        )
    weights = censoring_weights(days, died, YEAR_DAYS)
    risk, age = predicted[0], np.array([facts.age for facts in cohort.facts])

    def c_index(score: np.ndarray, rows: np.ndarray) -> float:
        return concordance(score[rows], days[rows], died[rows])

    def figures(score: np.ndarray, probability: np.ndarray) -> dict[str, Any]:
        return {
            "c_index": with_interval(lambda rows: c_index(score, rows), patients),
            "auc_12_months": with_interval(lambda rows: auc(score[rows], early[rows], weights[rows]), patients),
            "brier_12_months": round(float(np.average((probability - early) ** 2, weights=weights)), 3),
        }

    return {
        "cohort": cohort.name,
        "method": method,
        "patients": patients,
        "deaths": int(died.sum()),
        "model": figures(risk, risk),
        "age_alone": figures(age, predicted[1]),
        "c_index_gain": with_interval(lambda rows: c_index(risk, rows) - c_index(age, rows), patients),
        "survival_12_months": _calibration(1 - risk, days, died),
        "calibration": [
            _calibration(1 - risk[rows], days[rows], died[rows])
            for rows in np.array_split(np.argsort(-risk), CALIBRATION_GROUPS)
        ],
    }


def _calibration(predicted: np.ndarray, days: np.ndarray, died: np.ndarray) -> dict[str, float]:
    curve = kaplan_meier(days, died)
    step = curve.step(YEAR_DAYS)
    figures = {
        "predicted": predicted.mean(),
        "observed": curve.survival[step],
        "low": curve.low[step],
        "high": curve.high[step],
    }
    return {name: round(float(figure), 3) for name, figure in figures.items()}
