"""Fits the clinical model to one or more hospitals, by penalised maximum likelihood."""

from collections.abc import Sequence

import numpy as np

from inference.errors import LitError
from inference.survival.clinical.model import ClinicalModel
from inference.survival.clinical.terms import HOSPITAL_SD, TERMS, TIME_TERMS, term_values, time_basis
from inference.survival.clinical.unknowns import Population, estimate_population
from inference.survival.facts import Cohort, Facts

FEWEST_DEATHS = 30
TIME_PRIOR_SD = (10, 10, 2, 2, 2)
UNRELATED_HOSPITAL_SD = (3.0, 1.5)

# A typical patient with glioblastoma, and each term's spread, for terms that the tables do not hold at all.
TYPICAL_MEANS = (6.2, 0.35, 0.4, 0.1, 0.4, 0.05, 8.0, 2.8, 2.0, 3.8, 4.3)
TYPICAL_SDS = (1.2, 0.55, 0.5, 0.3, 0.5, 0.2, 1.4, 0.8, 1.0, 0.8, 0.7)


def fit(cohorts: Sequence[Cohort]) -> ClinicalModel:
    """Each hospital gets its own level and slope in time. The model kept is that of the average hospital."""
    died = np.concatenate([cohort.died for cohort in cohorts])
    if died.sum() < FEWEST_DEATHS:
        raise LitError(f"A survival model needs at least {FEWEST_DEATHS} deaths to be fitted on, not {died.sum()}.")
    patients: list[Facts] = [facts for cohort in cohorts for facts in cohort.facts]
    values = term_values(patients)
    typical = Population(np.array(TYPICAL_MEANS), np.diag(np.square(TYPICAL_SDS)))
    population = estimate_population(values, start=typical)
    deviations = population.possible_deviations(values)

    time, time_slope = time_basis(np.maximum(np.concatenate([cohort.days for cohort in cohorts]), 1))
    members = np.repeat(np.eye(len(cohorts)), [len(cohort.days) for cohort in cohorts], axis=0)
    design = np.hstack([time, deviations, *(member[:, None] * time[:, :2] for member in members.T)])
    slope = np.hstack([time_slope, 0 * deviations, *(member[:, None] * time_slope[:, :2] for member in members.T)])

    kept = TIME_TERMS + len(TERMS)
    prior_mean = np.zeros(design.shape[1])
    prior_mean[1], prior_mean[TIME_TERMS:kept] = 1, [term.prior_mean for term in TERMS]
    prior_sd = np.concatenate([TIME_PRIOR_SD, [term.prior_sd for term in TERMS], *_hospital_sds(cohorts)])
    weights, covariance = _maximize(design, slope, died, prior_mean, prior_sd)

    model = ClinicalModel(
        weights=weights[:kept],
        covariance=covariance[:kept, :kept],
        population=population,
        fitted_on=[{"name": c.name, "patients": len(c.days), "deaths": int(c.died.sum())} for c in cohorts],
    )
    if not model.falls_with_time:
        raise LitError("These survival times are too few or too alike to give a survival curve.")
    return model


def _hospital_sds(cohorts: Sequence[Cohort]) -> list[tuple[float, float]]:
    """A table that lists only the dead has left its survivors out: it may inform the effects, but not the level."""
    only_dead = [cohort.died.all() for cohort in cohorts]
    return [UNRELATED_HOSPITAL_SD if selected and not all(only_dead) else HOSPITAL_SD for selected in only_dead]


def _maximize(
    design: np.ndarray, slope: np.ndarray, died: np.ndarray, prior_mean: np.ndarray, prior_sd: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior's peak and its covariance there. The log posterior is concave, so there is one peak."""
    from scipy.optimize import minimize
    from scipy.special import expit

    precision, count, slope = prior_sd**-2.0, 1.0 + died, slope[died]

    def loss(weights: np.ndarray) -> float:
        log_odds, rate = design @ weights, slope @ weights
        if rate.min() <= 0:
            return np.inf
        likelihood = np.log(rate).sum() + log_odds[died].sum() - count @ np.logaddexp(0, log_odds)
        return precision @ (weights - prior_mean) ** 2 / 2 - likelihood

    def gradient(weights: np.ndarray) -> np.ndarray:
        score = (died - count * expit(design @ weights)) @ design + (1 / (slope @ weights)) @ slope
        return precision * (weights - prior_mean) - score

    def hessian(weights: np.ndarray) -> np.ndarray:
        dead, scaled = expit(design @ weights), slope / (slope @ weights)[:, None]
        return (design.T * count * dead * (1 - dead)) @ design + scaled.T @ scaled + np.diag(precision)

    weights = minimize(loss, prior_mean, jac=gradient, hess=hessian, method="trust-exact").x
    return weights, np.linalg.inv(hessian(weights))
