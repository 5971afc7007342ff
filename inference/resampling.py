"""Carrying an image from one grid onto another."""

import numpy as np

from inference.volume import Volume


def resample(
    volume: Volume, *, onto: Volume, onto_to_volume: np.ndarray | None = None, nearest: bool = False
) -> Volume:
    """`volume` on the grid of `onto`, whose values are not read, and zero where `volume` does not reach.

    `onto_to_volume` takes RAS points of `onto` to those of `volume`. Linear interpolation gives float32; `nearest` is
    for labels and masks, and keeps their type. The result may share its array with `volume`.
    """
    array, dtype = volume.array, volume.array.dtype if nearest else np.float32
    world = np.eye(4) if onto_to_volume is None else onto_to_volume
    voxel_to_voxel = np.linalg.inv(volume.affine) @ world @ onto.affine
    if volume.shape == onto.shape and np.allclose(voxel_to_voxel, np.eye(4), rtol=0, atol=1e-6):
        return onto.with_array(array.astype(dtype, copy=False))

    import SimpleITK as sitk

    # ITK is given voxel indices in place of millimetres, since its own image geometry cannot hold a shear.
    # Its first axis is the one that runs fastest in memory, so either layout is passed without reordering.
    # Nor is it converted first: a float copy of a 0.5 mm scan takes hundreds of megabytes.
    array = array.astype(np.float32) if array.dtype == np.float16 else array
    source_axes = [0, 1, 2] if array.flags.f_contiguous else [2, 1, 0]
    source = array.T if array.flags.f_contiguous else array
    matrix = voxel_to_voxel[source_axes]
    image = sitk.Resample(
        sitk.GetImageFromArray(source.view(np.uint8) if source.dtype == bool else source),
        [int(size) for size in onto.shape[::-1]],
        sitk.AffineTransform(matrix[:, 2::-1].ravel().tolist(), matrix[:, 3].tolist()),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        outputPixelType=sitk.sitkUnknown if nearest else sitk.sitkFloat32,
    )
    return onto.with_array(sitk.GetArrayFromImage(image).astype(dtype, copy=False))


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points, one a row, through a 4x4 matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def upright_grid(points: np.ndarray, *, spacing_mm: float, margin_mm: float = 0) -> Volume:
    """An empty grid of cubes along the RAS axes that holds the given points, to resample onto."""
    low, high = points.min(axis=0) - margin_mm, points.max(axis=0) + margin_mm
    affine = np.diag([spacing_mm, spacing_mm, spacing_mm, 1.0])
    affine[:3, 3] = low
    return Volume(np.zeros(np.ceil((high - low) / spacing_mm).astype(int) + 1, np.uint8), affine)
