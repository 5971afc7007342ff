"""Undoes the swelling of enhancement on thick slices.

Partial volume blurs a rim, and the network outlines the blur: about 4% more for each millimetre of slice spacing. Left
alone, a change from 1 mm to 5 mm slices would pass for growth. The constants were fitted on training cases.
"""

import numpy as np
from scipy import ndimage

from inference.volume import Volume

LOGIT_PER_MM = 1.2
SHARE_PER_MM, LARGEST_SHARE = 0.043, 0.2
# The swelling was measured on clear enhancement. A part with a lower median logit is faint, and loses less.
FAINT_TO_CLEAR_LOGITS = (2.0, 4.5)


def trim_enhancement(logits: dict[str, Volume], *, slice_mm: float) -> dict[str, Volume]:
    """Lowers the logits around each enhancing part, so that its least certain voxels fall away."""
    extra_mm = slice_mm - 1
    if extra_mm <= 0 or not {"enhancing", "gtv2", "cavity"} <= logits.keys():
        return logits
    enhancing, core = logits["enhancing"].array.copy(), logits["gtv2"].array.copy()
    parts, _ = ndimage.label(enhancing > 0, np.ones((3, 3, 3)))
    for number, tight in enumerate(ndimage.find_objects(parts), start=1):
        box = tuple(slice(max(side.start - 2, 0), side.stop + 2) for side in tight)
        part = parts[box] == number
        values = enhancing[box][part]
        share = min(SHARE_PER_MM * extra_mm, LARGEST_SHARE) * np.interp(
            np.median(values), FAINT_TO_CLEAR_LOGITS, (0, 1)
        )
        offset = min(LOGIT_PER_MM * extra_mm, float(np.quantile(values, share)))
        enhancing[box][part] -= offset
        # The core's outer edge moves in with the rim.
        core[box][ndimage.binary_dilation(part, iterations=2) & (logits["cavity"].array[box] < 0)] -= offset
    return logits | {"enhancing": logits["enhancing"].with_array(enhancing), "gtv2": logits["gtv2"].with_array(core)}
