"""Whether a lesion lies outside the radiation field."""

import numpy as np

from inference.measure import structure_mask
from inference.radiotherapy.margins import expand
from inference.resampling import resample, transform_points, upright_grid
from inference.volume import Volume, bounding_box

ASSUMED_MARGIN_MM = 20.0
# As in studies of where gliomas recur, a lesion is distant when less than a fifth of it lies in the field.
OUTSIDE_BELOW_SHARE = 0.2


def assumed_field(labels: Volume) -> Volume | None:
    """The GTV1 with a margin, on a grid that the scan's edges do not cut short. None where there is no GTV1."""
    gtv1 = structure_mask(labels.array, "gtv1")
    if not gtv1.any():
        return None
    target = labels.with_array(gtv1).crop(bounding_box(gtv1))
    corners = transform_points(target.affine, np.argwhere(np.ones((2, 2, 2))) * target.shape - 0.5)
    grid = upright_grid(corners, spacing_mm=1, margin_mm=ASSUMED_MARGIN_MM)
    return grid.with_array(expand(resample(target, onto=grid, nearest=True), ASSUMED_MARGIN_MM))


def within(field: Volume, points: np.ndarray) -> np.ndarray:
    """For each RAS point, whether the field's mask holds it."""
    voxels = np.rint(transform_points(np.linalg.inv(field.affine), points)).astype(int)
    inside = ((voxels >= 0) & (voxels < field.shape)).all(axis=1)
    inside[inside] = field.array[tuple(voxels[inside].T)]
    return inside
