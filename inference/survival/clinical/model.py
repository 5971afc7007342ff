"""A proportional-odds survival model: the log odds of having died are a spline of log time plus the patient's risk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from inference.errors import LitError
from inference.survival.clinical.terms import HOSPITAL_SD, KNOT_DAYS, TERMS, TIME_TERMS, term_values, time_basis
from inference.survival.clinical.unknowns import Population, patterns
from inference.survival.facts import Facts

SHIPPED_MODEL = Path(__file__).parents[2] / "models" / "survival"
MODEL_FILE = "model.json"
Z_95 = 1.96


@dataclass(frozen=True, kw_only=True)
class Risks:
    """A row for each patient. Risk is in log odds of death, and 0 for the fitting cohort's average patient."""

    total: np.ndarray
    deviations: np.ndarray
    unknown_variance: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ClinicalModel:
    weights: np.ndarray  # the time terms', then those of TERMS
    covariance: np.ndarray
    population: Population
    fitted_on: list[dict[str, Any]]
    validation: list[dict[str, Any]] = field(default_factory=list)

    @property
    def effects(self) -> np.ndarray:
        return self.weights[TIME_TERMS:]

    def risks(self, patients: Sequence[Facts]) -> Risks:
        values = term_values(patients)
        variance = np.zeros(len(values))
        for known, rows in patterns(values):
            variance[rows] = self.effects @ self.population.given(known)[1] @ self.effects
        deviations = self.population.possible_deviations(values)
        return Risks(total=deviations @ self.effects, deviations=deviations, unknown_variance=variance)

    def survival(self, risk: np.ndarray, days: Sequence[float] | np.ndarray) -> np.ndarray:
        """The probability of being alive: patients down, days across."""
        return _alive(risk[:, None] + self._baseline(days))

    def band(self, risks: Risks, days: Sequence[float] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """95% limits of `survival`, for the weights' error, the unknown facts and the choice of hospital."""
        time, terms, split = time_basis(np.asarray(days))[0], risks.deviations, TIME_TERMS
        variance = (
            (time @ self.covariance[:split, :split] * time).sum(axis=1)
            + 2 * terms @ self.covariance[split:, :split] @ time.T
            + (terms @ self.covariance[split:, split:] * terms).sum(axis=1, keepdims=True)
            + time[:, :2] ** 2 @ np.square(HOSPITAL_SD)
            + risks.unknown_variance[:, None]
        )
        log_odds, margin = risks.total[:, None] + self._baseline(days), Z_95 * np.sqrt(variance)
        return _alive(log_odds + margin), _alive(log_odds - margin)

    def days_until(self, risk: np.ndarray, *, alive: float) -> np.ndarray:
        """When the survival curve falls to this level: the median for 0.5."""
        log_days, baseline = self._baseline_table
        return np.exp(np.interp(np.log((1 - alive) / alive) - risk, baseline, log_days))

    def _baseline(self, days: Sequence[float] | np.ndarray) -> np.ndarray:
        return time_basis(np.asarray(days))[0] @ self.weights[:TIME_TERMS]

    @cached_property
    def _baseline_table(self) -> tuple[np.ndarray, np.ndarray]:
        days = np.geomspace(1, 36_500, 1000)
        return np.log(days), self._baseline(days)

    @property
    def falls_with_time(self) -> bool:
        return bool((np.diff(self._baseline_table[1]) > 0).all())

    def save(self, folder: Path) -> None:
        content = {
            "fitted_on": self.fitted_on,
            "knot_days": KNOT_DAYS,
            "time_weights": self.weights[:TIME_TERMS].round(6).tolist(),
            "effects": dict(zip([term.name for term in TERMS], self.effects.round(6).tolist(), strict=True)),
            "covariance": self.covariance.round(8).tolist(),
            "term_means": self.population.mean.round(6).tolist(),
            "term_covariance": self.population.covariance.round(6).tolist(),
            "validation": self.validation,
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_text(json.dumps(content, indent=1) + "\n")


def load_model(folder: Path | None = None) -> ClinicalModel:
    path = (folder or SHIPPED_MODEL) / MODEL_FILE
    try:
        content = json.loads(path.read_bytes())
        return ClinicalModel(
            weights=np.array([*content["time_weights"], *(content["effects"][term.name] for term in TERMS)]),
            covariance=np.array(content["covariance"]),
            population=Population(np.array(content["term_means"]), np.array(content["term_covariance"])),
            fitted_on=content["fitted_on"],
            validation=content["validation"],
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise LitError(f"{path} is missing, or is not a model that `lit train survival` wrote.") from error


def _alive(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(log_odds))
