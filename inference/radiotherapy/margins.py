"""Growing a structure by a distance in millimetres."""

import numpy as np

from inference.volume import Volume, bounding_box

# A coarser voxel counts as filled with voxels of this size. Measured between centres, a 3 mm margin would never
# reach the next 5 mm slice.
FINEST_MM = 1.0
# Squared distances are kept as 16-bit shares of the squared margin, and two of them must add without overflow.
AT_MARGIN = 30_000


def expand(mask: Volume, margin_mm: float) -> np.ndarray:
    """Every voxel within `margin_mm` of the mask, on the same grid."""
    grown = mask.array.astype(bool)
    if margin_mm == 0 or not grown.any():
        return grown
    box = list(bounding_box(grown))
    squares = np.where(grown[tuple(box)], np.uint16(0), np.uint16(AT_MARGIN + 1))
    # A squared distance is a sum over the axes, so each is spread in turn: the finest first, while the box is small.
    for axis in np.argsort(mask.spacing_mm):
        costs = _step_costs(mask.spacing_mm[axis], margin_mm)
        side = box[axis]
        box[axis] = slice(max(side.start - len(costs), 0), min(side.stop + len(costs), mask.shape[axis]))
        padding = [(side.start - box[axis].start, box[axis].stop - side.stop), (0, 0), (0, 0)]
        padded = np.pad(np.moveaxis(squares, axis, 0), padding, constant_values=AT_MARGIN + 1)
        squares = np.moveaxis(_spread(np.ascontiguousarray(padded), costs), 0, axis)
    grown[tuple(box)] = squares <= AT_MARGIN
    return grown


def _step_costs(spacing_mm: float, margin_mm: float) -> np.ndarray:
    """The squared distance of 1, 2, ... voxels along one axis, as far as the margin reaches."""
    steps = np.arange(1, margin_mm / spacing_mm + 2)
    distances_mm = steps * spacing_mm - max(spacing_mm - FINEST_MM, 0) / 2
    costs = np.floor(AT_MARGIN * (distances_mm / margin_mm) ** 2)
    return costs[costs <= AT_MARGIN].astype(np.uint16)


def _spread(squares: np.ndarray, costs: np.ndarray) -> np.ndarray:
    nearest = squares.copy()
    for step, cost in enumerate(costs, start=1):
        moved = squares + cost
        np.minimum(nearest[step:], moved[:-step], out=nearest[step:])
        np.minimum(nearest[:-step], moved[step:], out=nearest[:-step])
    return nearest
