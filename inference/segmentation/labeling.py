"""From a network's logits to labels on the scan's own grid."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage

from inference.labels import Label
from inference.preprocessing.grid import corner_points
from inference.resampling import resample, transform_points
from inference.volume import Volume, bounding_box

# A connected part counts only if this much of it is this certain.
SURE_LOGIT = {"gtv1": 4.0, "gtv2": 2.0}
SMALLEST_SURE_ML = {"gtv1": 0.15, "gtv2": 0.03}
# A pocket of fluid that is less than this share of the non-enhancing core is a cyst in the tumour, not a cavity.
SMALLEST_CAVITY_SHARE = 0.2
# Each region overwrites those before it, and only within the whole lesion.
REGION_LABELS = {"gtv1": Label.FLAIR, "gtv2": Label.NECROTIC, "cavity": Label.CAVITY, "enhancing": Label.ENHANCING}


def label_scan(logits: Mapping[str, Volume], *, brain: Volume) -> Volume:
    """`logits` are by region, on the network's grid. They are resampled before they are cut at zero."""
    labels = np.zeros(brain.shape, np.uint8)
    outermost = next(logits[name] for name in REGION_LABELS if name in logits)
    if not (outermost.array > 0).any():
        return brain.with_array(labels)
    near = bounding_box(outermost.array > 0, margin=2)
    box = _box_around(outermost.crop(near), on=brain)
    target = brain.crop(box)

    allowed, found = target.array, labels[box]
    for name, label in REGION_LABELS.items():
        if name not in logits:
            continue
        region = logits[name].crop(near)
        if name in SMALLEST_SURE_ML:
            region = _without_doubtful_parts(region, name)
        mask = (resample(region, onto=target).array > 0) & allowed
        found[mask] = label
        if name in SMALLEST_SURE_ML:
            allowed = mask
    _merge_minor_cavities(found)
    return brain.with_array(labels)


def _without_doubtful_parts(logits: Volume, region: str) -> Volume:
    parts, count = ndimage.label(logits.array > 0, np.ones((3, 3, 3)))
    sure_ml = np.bincount(parts[logits.array > SURE_LOGIT[region]], minlength=count + 1) * logits.voxel_ml
    doubtful = sure_ml < SMALLEST_SURE_ML[region]
    doubtful[0] = False
    return logits.with_array(np.where(doubtful[parts], -logits.array, logits.array))


def _merge_minor_cavities(labels: np.ndarray) -> None:
    parts, _ = ndimage.label(labels == Label.CAVITY.value, np.ones((3, 3, 3)))
    sizes = np.bincount(parts.ravel())
    minor = sizes < SMALLEST_CAVITY_SHARE * (sizes[1:].sum() + np.count_nonzero(labels == Label.NECROTIC.value))
    minor[0] = False
    labels[minor[parts]] = Label.NECROTIC


def _box_around(part: Volume, *, on: Volume) -> tuple[slice, ...]:
    voxels = transform_points(np.linalg.inv(on.affine), corner_points(part))
    last = np.array(on.shape) - 1
    low, high = np.floor(voxels.min(axis=0)).clip(0, last), np.ceil(voxels.max(axis=0)).clip(0, last)
    return tuple(slice(int(start), int(stop) + 1) for start, stop in zip(low, high, strict=True))
