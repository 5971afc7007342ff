"""One small head, stored on the grids that scanners write."""

import numpy as np
from scipy.spatial.transform import Rotation

from inference.labels import Label
from inference.volume import Volume

TILT = Rotation.from_euler("xyz", [14, -9, 17], degrees=True).as_matrix()
# Each column is one step along an axis of the array, in RAS millimetres.
AXES = {
    "ras": np.diag([2.0, 2.0, 2.0]),
    "lps": np.diag([-2.0, -2.0, 2.0]),
    "oblique": TILT @ np.diag([-1.5, 2.0, 3.0]),
    "sagittal": np.array([[0, 0, 2.5], [-1.5, 0, 0], [0, -1.5, 0]]),
    "thick": np.diag([-1.0, -1.0, 6.0]),
}
MIDDLE = np.array([11.0, -23.0, 31.0])
# To the patient's right, in front and above.
LESION = MIDDLE + np.array([18, 14, 9])


def ras_points(volume):
    return np.moveaxis(np.indices(volume.shape), 0, -1) @ volume.affine[:3, :3].T + volume.affine[:3, 3]


def head_on(grid, lesion_mm=9):
    """A scan, which is bright in the lesion, and its labels."""
    affine = np.eye(4)
    affine[:3, :3] = AXES[grid]
    shape = (np.array([96, 108, 90]) / np.linalg.norm(AXES[grid], axis=0)).astype(int)
    affine[:3, 3] = MIDDLE - AXES[grid] @ (shape - 1) / 2
    points = ras_points(Volume(np.empty(shape), affine))
    head = np.linalg.norm((points - MIDDLE) / [40, 44, 38], axis=-1) < 1
    lesion = np.linalg.norm(points - LESION, axis=-1) < lesion_mm
    scan = np.where(lesion, 400, head * 100).astype(np.int16)
    return Volume(scan, affine), Volume((lesion * Label.ENHANCING).astype(np.uint8), affine)
