"""The trained part of the ensemble, and its vote. Needs numpy alone."""

import json
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from inference.errors import LitError
from inference.survival.classes import SCHEMES
from inference.survival.ensemble.weights import BACKBONE

SHIPPED_ENSEMBLE = Path(__file__).parents[2] / "models" / "survival_ensemble"
WEIGHTS_FILE = "heads.safetensors"
PLAN_FILE = "model.json"
NEIGHBORS = 25


@dataclass(frozen=True, kw_only=True)
class Vote:
    winner: int
    slices: list[int]  # how many slices voted for each class
    scores: list[float]  # each class's mean over slices; they rank patients and are not calibrated probabilities


@dataclass(frozen=True, kw_only=True)
class Head:
    """One classification scheme's weights. Each matrix's last row is its bias."""

    embedding: np.ndarray
    classifier: np.ndarray
    neighbors: np.ndarray
    neighbor_classes: np.ndarray
    age: np.ndarray

    def evidence(self, features: np.ndarray) -> np.ndarray:
        """What the images alone say, slices down and classes across: the mean of the classifier and the k-NN."""
        embedded = _linear(features, self.embedding)
        return (_softmax(_linear(embedded, self.classifier)) + self._nearest(embedded)) / 2

    def vote(self, evidence: np.ndarray, age: float) -> Vote:
        """Each slice's evidence is weighed by age, and the majority of slices wins."""
        weighed = evidence * _softmax(_linear(np.array([[age]]), self.age))
        by_slice = weighed / weighed.sum(axis=1, keepdims=True)
        scores = by_slice.mean(axis=0)
        counts = np.bincount(by_slice.argmax(axis=1), minlength=len(scores))
        # The scores are below 1, so they only break ties.
        return Vote(winner=int((counts + scores).argmax()), slices=counts.tolist(), scores=scores.round(4).tolist())

    def _nearest(self, embedded: np.ndarray) -> np.ndarray:
        """Each class's share of the nearest training slices, as if the classes had been equally common."""
        distance = (self.neighbors**2).sum(axis=1) - 2 * embedded @ self.neighbors.T
        nearest = self.neighbor_classes[np.argsort(distance, axis=1)[:, :NEIGHBORS]]
        sizes = np.bincount(self.neighbor_classes)
        shares = np.eye(len(sizes))[nearest].sum(axis=1) / sizes
        return shares / shares.sum(axis=1, keepdims=True)


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    heads: dict[str, Head]  # by the name of the scheme
    fitted_on: dict[str, Any]
    validation: dict[str, Any]

    @cached_property
    def sha256(self) -> str:
        return sha256(b"".join(array.tobytes() for head in self.heads.values() for array in astuple(head))).hexdigest()

    def evidence(self, features: np.ndarray) -> dict[str, list[list[float]]]:
        """The slow half of a prediction, which can be stored: it does not depend on the patient's age."""
        return {name: head.evidence(features).round(4).tolist() for name, head in self.heads.items()}

    def predict(self, evidence: dict[str, list[list[float]]], *, age: float) -> dict[str, dict[str, Any]]:
        votes = {scheme: self.heads[scheme.name].vote(np.array(evidence[scheme.name]), age) for scheme in SCHEMES}
        return {
            scheme.name: {
                "predicted": scheme.classes[vote.winner],
                "slices": dict(zip(scheme.classes, vote.slices, strict=True)),
                "scores": dict(zip(scheme.classes, vote.scores, strict=True)),
            }
            for scheme, vote in votes.items()
        }

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        arrays = {
            f"{scheme}.{name}": np.ascontiguousarray(array)
            for scheme, head in self.heads.items()
            for name, array in asdict(head).items()
        }
        (folder / WEIGHTS_FILE).write_bytes(save(arrays))
        plan = {"backbone": BACKBONE, "fitted_on": self.fitted_on, "validation": self.validation}
        (folder / PLAN_FILE).write_text(json.dumps(plan, indent=1) + "\n")


def load_ensemble(folder: Path | None = None) -> Ensemble:
    folder = folder or SHIPPED_ENSEMBLE
    try:
        plan, arrays = json.loads((folder / PLAN_FILE).read_bytes()), load_file(folder / WEIGHTS_FILE)
        heads = {
            scheme.name: Head(**{name: arrays[f"{scheme.name}.{name}"] for name in Head.__dataclass_fields__})
            for scheme in SCHEMES
        }
        return Ensemble(heads=heads, fitted_on=plan["fitted_on"], validation=plan["validation"])
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise LitError(f"{folder} does not hold a model that `lit train survival-ensemble` wrote.") from error


def _linear(inputs: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return inputs @ matrix[:-1] + matrix[-1]


def _softmax(logits: np.ndarray) -> np.ndarray:
    raised = np.exp(logits - logits.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)
