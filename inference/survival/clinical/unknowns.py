"""Unknown facts. The terms are taken as jointly normal, so the known ones say what to expect of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inference.survival.clinical.terms import HIGHEST_VALUES

# Keeps the covariance invertible when a term never varies, as `biopsy_only` in a table without biopsies.
RIDGE = 1e-3
EM_ROUNDS = 100


@dataclass(frozen=True)
class Population:
    mean: np.ndarray
    covariance: np.ndarray

    def given(self, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix that takes the known terms' deviations to all terms' expected ones, and the covariance left."""
        spread = np.linalg.solve(self.covariance[np.ix_(known, known)], self.covariance[known])
        return spread, self.covariance - self.covariance[:, known] @ spread

    def deviations(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Distances from the mean with the gaps filled, and the covariance left, summed over patients."""
        filled = np.empty_like(values)
        left = np.zeros_like(self.covariance)
        for known, rows in patterns(values):
            spread, residual = self.given(known)
            filled[rows] = (values[rows] - self.mean)[:, known] @ spread
            left += len(rows) * residual
        return filled, left

    def possible_deviations(self, values: np.ndarray) -> np.ndarray:
        """A straight line can expect less than no chance of a mutation in the old, which would count against them."""
        return np.clip(self.deviations(values)[0] + self.mean, 0, HIGHEST_VALUES) - self.mean


def patterns(values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each set of known terms that occurs, with the rows that have it."""
    known = ~np.isnan(values)
    codes = known @ (1 << np.arange(known.shape[1]))
    for code in set(codes.tolist()):
        rows = np.flatnonzero(codes == code)
        yield known[rows[0]], rows


def estimate_population(values: np.ndarray, *, start: Population) -> Population:
    """Expectation-maximisation. A term that nobody has keeps the mean and variance that it starts with."""
    population = start
    for _ in range(EM_ROUNDS):
        filled, left = population.deviations(values)
        covariance = np.cov(filled, rowvar=False, bias=True) + left / len(values)
        seen = ~np.isnan(values).all(axis=0)
        population = Population(population.mean + filled.mean(axis=0), covariance + RIDGE * np.diag(seen))
    return population
