"""A mask's connected parts, one by one."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage


def connected_parts(mask: np.ndarray, *, margin: int | np.ndarray) -> Iterator[tuple[tuple[slice, ...], np.ndarray]]:
    """Each part's box, widened by a margin in voxels, and the part's own mask within that box."""
    parts, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    margins = np.broadcast_to(margin, 3)
    for number, tight in enumerate(ndimage.find_objects(parts), start=1):
        box = tuple(slice(max(side.start - by, 0), side.stop + by) for side, by in zip(tight, margins, strict=True))
        yield box, parts[box] == number
