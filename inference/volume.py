"""An image with its place in the patient."""

from dataclasses import dataclass

import numpy as np

from inference.errors import LitError

GRID_TOLERANCE_MM = 1e-3


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array, and the affine that takes its voxel indices (i, j, k) to RAS millimetres."""

    array: np.ndarray
    affine: np.ndarray

    def __post_init__(self) -> None:
        if self.array.ndim != 3 or not self.array.size:
            raise LitError(f"A scan must be a 3D image, and this one has the shape {self.array.shape}.")
        if self.affine.shape != (4, 4) or not np.isfinite(self.affine).all() or self.voxel_ml < 1e-9:
            raise LitError("The scan's orientation matrix does not describe a 3D grid.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def ml(self, mask: np.ndarray) -> float:
        """The volume of a mask that lies on this grid."""
        return int(np.count_nonzero(mask)) * self.voxel_ml

    def with_array(self, array: np.ndarray) -> "Volume":
        return Volume(array, self.affine)

    def same_grid(self, other: "Volume") -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, rtol=0, atol=GRID_TOLERANCE_MM)

    def crop(self, box: tuple[slice, ...]) -> "Volume":
        """The part inside a box of voxels, still in its place."""
        shift = np.eye(4)
        shift[:3, 3] = [side.indices(size)[0] for side, size in zip(box, self.shape, strict=True)]
        return Volume(self.array[box], self.affine @ shift)


def bounding_box(mask: np.ndarray, *, margin: int | np.ndarray = 0) -> tuple[slice, ...]:
    """The smallest box of voxels around a mask that is not empty, widened by a margin and kept inside the array."""
    margins = np.broadcast_to(margin, 3)
    box = []
    for axis in range(3):
        filled = np.flatnonzero(mask.any(axis=tuple(other for other in range(3) if other != axis)))
        start, stop = filled[0] - margins[axis], filled[-1] + 1 + margins[axis]
        box.append(slice(max(int(start), 0), min(int(stop), mask.shape[axis])))
    return tuple(box)
