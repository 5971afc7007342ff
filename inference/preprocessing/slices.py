"""Taking the blur of thick slices back out, as far as a three-slice filter can."""

import numpy as np

from inference.volume import Volume

# Below this many of the network's voxels a slice, there is too little to gain.
THINNEST_STEP = 1.5


def sharpening(step: float) -> float:
    """How much of each neighbour to take from a slice that is `step` voxels from the next.

    The slice's width and the linear interpolation together blur with a variance of (step² - 1) / 4, which this cancels.
    """
    return (1 - step**-2) / 8 if step >= THINNEST_STEP else 0


def sharpen_slices(scan: Volume, *, spacing_mm: float) -> Volume:
    """For resampling to `spacing_mm`. The zeros around a stripped brain are no tissue, and give it no bright edge."""
    amounts = [sharpening(step) for step in (scan.spacing_mm / spacing_mm).round(3).tolist()]
    if not any(amounts):
        return scan
    image, tissue = scan.array.astype(np.float32), scan.array != 0
    for axis in np.flatnonzero(amounts):
        slices, inside = np.moveaxis(image, axis, 0), np.moveaxis(tissue, axis, 0)
        rise = amounts[axis] * np.diff(slices, axis=0) * (inside[1:] & inside[:-1])
        slices[1:] += rise
        slices[:-1] -= rise
    return scan.with_array(image.clip(min=0, out=image))
