"""The model's terms: how facts and time become numbers, and what is assumed of each effect before any data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log1p

import numpy as np

from inference.survival.classes import YEAR_DAYS
from inference.survival.facts import Facts


@dataclass(frozen=True)
class Term:
    """The prior is a normal distribution of the term's effect on the log odds of having died."""

    name: str
    value: Callable[[Facts], float | None]
    prior_mean: float
    prior_sd: float
    is_yes_or_no: bool = False


def _is(value: str | None, *levels: str) -> float | None:
    return None if value is None else float(value in levels)


def _log_ml(ml: float | None) -> float | None:
    return None if ml is None else log1p(ml)


def _decades_over(age: float | None, start: float) -> float | None:
    return None if age is None else max(age - start, 0) / 10


# The priors hold the accepted direction and rough size of each effect. They matter where the tables say little:
# few patients have a mutant IDH or a recorded KPS, and only one hospital tells a biopsy from a subtotal resection.
TERMS = (
    Term("age_decades", lambda facts: _decades_over(facts.age, 0), 0.4, 0.3),
    Term("decades_over_65", lambda facts: _decades_over(facts.age, 65), 0.0, 0.3),
    Term(
        "less_than_gross_total", lambda facts: _is(facts.resection, "subtotal", "biopsy"), 0.5, 0.3, is_yes_or_no=True
    ),
    Term("biopsy_only", lambda facts: _is(facts.resection, "biopsy"), 0.5, 0.4, is_yes_or_no=True),
    Term("mgmt_methylated", lambda facts: _is(facts.mgmt, "methylated"), -0.8, 0.3, is_yes_or_no=True),
    Term("idh_mutant", lambda facts: _is(facts.idh, "mutant"), -1.0, 0.4, is_yes_or_no=True),
    Term("kps_tens", lambda facts: None if facts.kps is None else facts.kps / 10, -0.25, 0.12),
    Term("log_enhancing_ml", lambda facts: _log_ml(facts.enhancing_ml), 0.15, 0.25),
    Term("log_necrotic_ml", lambda facts: _log_ml(facts.necrotic_ml), 0.0, 0.15),
    Term("log_flair_ml", lambda facts: _log_ml(facts.flair_ml), 0.0, 0.1),
    Term("log_whole_tumor_ml", lambda facts: _log_ml(facts.total_ml), 0.0, 0.15),
)

HIGHEST_VALUES = np.array([1 if term.is_yes_or_no else np.inf for term in TERMS])

KNOT_DAYS = (30, 180, 365, 730, 1825)
TIME_TERMS = len(KNOT_DAYS)

# How far one hospital's log odds lie from another's, at one year and per unit of log time. Assumed, since three
# hospitals are too few to measure it.
HOSPITAL_SD = (0.3, 0.15)


def term_values(patients: Sequence[Facts]) -> np.ndarray:
    """A row for each patient, with NaN where a fact is unknown."""
    rows = [[term.value(facts) for term in TERMS] for facts in patients]
    return np.array(rows, dtype=float).reshape(len(patients), len(TERMS))


def time_basis(days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A natural cubic spline of log time, and its derivative. The first two columns are 1 and log years."""
    time = np.log(np.asarray(days, dtype=float) / YEAR_DAYS)[:, None]
    knots = np.log(np.array(KNOT_DAYS) / YEAR_DAYS)
    share = (knots[-1] - knots[1:-1]) / (knots[-1] - knots[0])

    def bends(power: int) -> np.ndarray:
        past = np.maximum(time - knots, 0) ** power
        return (past[:, 1:-1] - share * past[:, :1] - (1 - share) * past[:, -1:]) / 10

    one = np.ones_like(time)
    return np.hstack([one, time, bends(3)]), np.hstack([0 * one, one, 3 * bends(2)])
