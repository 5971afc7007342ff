"""Whether a lesion lies outside the radiation field."""

import numpy as np
from scipy import ndimage

from inference.lesions.finding import SMALLEST_ML
from inference.measure import structure_mask
from inference.preprocessing.grid import corner_points
from inference.radiotherapy.margins import expand
from inference.resampling import resample, transform_points, upright_grid
from inference.volume import Volume, bounding_box

ASSUMED_MARGIN_MM = 20.0
TREATED_SHARE_OF_LARGEST = 0.25
# As in studies of where gliomas recur, a lesion is distant when less than a fifth of it lies in the field.
OUTSIDE_BELOW_SHARE = 0.2


def assumed_field(labels: Volume) -> Volume | None:
    """The GTV1 with a margin, on a grid that the scan's edges do not cut short. None where there is no GTV1."""
    gtv1 = structure_mask(labels.array, "gtv1")
    if not gtv1.any():
        return None
    target = _treated_pieces(labels.crop(bounding_box(gtv1)))
    grid = upright_grid(corner_points(target), spacing_mm=1, margin_mm=ASSUMED_MARGIN_MM + target.spacing_mm.max())
    return grid.with_array(expand(resample(target, onto=grid, nearest=True), ASSUMED_MARGIN_MM))


def _treated_pieces(labels: Volume) -> Volume:
    """Nobody irradiates a stray FLAIR spot, and margins around a few of them would take in most of the brain."""
    pieces, count = ndimage.label(labels.array, np.ones((3, 3, 3)))
    sizes = np.bincount(pieces[pieces > 0])
    cores_ml = np.bincount(pieces[structure_mask(labels.array, "gtv2")], minlength=count + 1) * labels.voxel_ml
    treated = (sizes >= TREATED_SHARE_OF_LARGEST * sizes.max()) | (cores_ml >= SMALLEST_ML)
    return labels.with_array(treated[pieces])


def within(field: Volume, points: np.ndarray) -> np.ndarray:
    """For each RAS point, whether the field's mask holds it."""
    voxels = np.rint(transform_points(np.linalg.inv(field.affine), points)).astype(int)
    inside = ((voxels >= 0) & (voxels < field.shape)).all(axis=1)
    inside[inside] = field.array[tuple(voxels[inside].T)]
    return inside
