"""Label maps of known shapes, on a grid that is oblique, anisotropic and stored right to left."""

import numpy as np

from inference.registration import rigid_motion
from inference.resampling import transform_points
from inference.volume import Volume


def grid(spacing=(1.0, 1.2, 1.5), size_mm=100, degrees=(0, 0, 20)):
    shape = np.rint(size_mm / np.array(spacing)).astype(int)
    affine = rigid_motion(np.radians(degrees), np.zeros(3), center=np.zeros(3)) @ np.diag([*spacing, 1]) * [-1, 1, 1, 1]
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    return Volume(np.zeros(shape, np.uint8), affine)


def points_of(volume):
    return transform_points(volume.affine, np.moveaxis(np.indices(volume.shape), 0, -1))


def draw(*blobs, on=None, to_world=None):
    """Each blob is (centre, radius or three radii, label), and covers those before it."""
    on = on or grid()
    points = points_of(on) if to_world is None else transform_points(to_world, points_of(on))
    labels = np.zeros(on.shape, np.uint8)
    for center, radii, label in blobs:
        labels[(((points - center) / radii) ** 2).sum(axis=-1) <= 1] = label
    return on.with_array(labels)


def random_motion(seed, *, degrees, mm):
    turn, shift = np.random.default_rng(seed).normal(size=(2, 3))
    return rigid_motion(
        np.radians(degrees) * turn / np.linalg.norm(turn), mm * shift / np.linalg.norm(shift), center=np.zeros(3)
    )


def moved(volume, motion):
    return Volume(volume.array, motion @ volume.affine)


def errors_mm(found, true, points):
    return np.linalg.norm(transform_points(found, points) - transform_points(true, points), axis=1)


def brain_points(brain):
    return transform_points(brain.affine, np.argwhere(brain.array)[::100])
