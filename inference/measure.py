"""From a label map to millilitres."""

from collections.abc import Collection

import numpy as np

from inference.labels import STRUCTURES, Sequence
from inference.volume import Volume


def structure_mask(labels: np.ndarray, structure: str) -> np.ndarray:
    return np.logical_or.reduce([labels == label.value for label in STRUCTURES[structure]])


def knowable_structures(sequences: Collection[Sequence]) -> set[str]:
    """Without a contrast T1 the lesion cannot be divided into its parts, so only the whole is known."""
    return set(STRUCTURES) if "t1c" in sequences else {"gtv1"}


def measure_volumes(labels: Volume, *, sequences: Collection[Sequence]) -> dict[str, float | None]:
    """Each structure's volume in mL, or None where the sequences given cannot show it."""
    known = knowable_structures(sequences)
    return {
        name: round(labels.ml(structure_mask(labels.array, name)), 3) if name in known else None for name in STRUCTURES
    }
