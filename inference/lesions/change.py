"""A map of what grew and what shrank between two scans."""

from enum import IntEnum

import numpy as np

from inference.measure import structure_mask
from inference.resampling import resample
from inference.volume import Volume


class Change(IntEnum):
    SHRANK = 1
    STABLE = 2
    GREW = 3


CHANGE_COLORS = {Change.SHRANK: "#0072B2", Change.STABLE: "#999999", Change.GREW: "#D55E00"}


def change_map(*, labels: Volume, earlier: Volume, to_earlier: np.ndarray, structure: str) -> Volume:
    """On the grid of `labels`, whose RAS points `to_earlier` takes to the earlier scan's.

    Where the earlier scan did not reach, nothing is marked.
    """
    # 0 is left for the places that resampling finds outside the earlier scan.
    marked = earlier.with_array(structure_mask(earlier.array, structure) + np.uint8(1))
    before = resample(marked, onto=labels, onto_to_volume=to_earlier, nearest=True).array
    now = structure_mask(labels.array, structure)
    outcomes = np.array([[0, 0], [0, Change.GREW], [Change.SHRANK, Change.STABLE]], np.uint8)
    return labels.with_array(outcomes[before, now.view(np.uint8)])
