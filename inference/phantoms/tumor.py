"""Drawing a glioma of known volumes into a brain."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from inference.labels import Label
from inference.phantoms.anatomy import Anatomy, ramp, texture
from inference.resampling import transform_points

Point = tuple[float, float, float]

REACH_MM = 55
# Brightness beside white matter, as (contrast T1, FLAIR).
BRIGHTNESS = {
    Label.FLAIR: (0.78, 1.9),
    Label.ENHANCING: (1.85, 1.75),
    Label.NECROTIC: (0.66, 1.55),
    Label.CAVITY: (0.3, 0.3),
}


@dataclass(frozen=True, kw_only=True)
class Tumor:
    """Places are in MNI millimetres. The same centre gives the same lobes, so a larger tumour contains a smaller."""

    center_mm: Point
    enhancing_ml: float
    flair_ml: float
    necrotic_ml: float = 0
    cavity_ml: float = 0
    # The cavity's centre, counted from the tumour's.
    cavity_offset_mm: Point = (0, 0, 0)


def draw_tumor(tumor: Tumor, anatomy: Anatomy, labels: np.ndarray) -> None:
    """Paints the tumour into the arrays of `anatomy`, and its parts into `labels`."""
    center = transform_points(np.linalg.inv(anatomy.brain.affine), np.array(tumor.center_mm, float))
    box = tuple(slice(max(int(middle) - REACH_MM, 0), int(middle) + REACH_MM) for middle in center)
    t1c, flair, white, brain = (a[box] for a in (anatomy.t1c, anatomy.flair, anatomy.white, anatomy.brain.array))
    voxels = np.indices(brain.shape, dtype=np.float32)
    offsets = voxels - (center - [side.start for side in box]).astype(np.float32)[:, None, None, None]
    sources = voxels - _mass_effect(tumor, offsets, brain)
    for array in (t1c, flair, white):
        array[:] = ndimage.map_coordinates(array, sources, order=1, mode="nearest")

    seed = int(center @ (1, 200, 40_000))
    lobes, ragged, grain = (texture(brain.shape, grain_mm=mm, seed=seed + mm) for mm in (18, 8, 4))
    fluid = (t1c < 0.55) & (flair < 0.8)
    free = brain & (labels[box] == 0)
    far_side = ramp(-np.sign(tumor.center_mm[0]) * (offsets[0] + tumor.center_mm[0]), -5, 2)

    from_cavity = np.linalg.norm(offsets - np.reshape(tumor.cavity_offset_mm, (3, 1, 1, 1)), axis=0) * (
        1 + 0.13 * lobes
    )
    cavity = _nearest(from_cavity, free, tumor.cavity_ml)
    from_center = np.linalg.norm(offsets * np.reshape((1.1, 0.88, 1), (3, 1, 1, 1)), axis=0)
    spread = from_center * (1 + 0.15 * lobes) + 1.2 * ragged + 25 * far_side + 3 * fluid
    core = _nearest(spread, free & ~cavity, tumor.enhancing_ml + tumor.necrotic_ml)
    rim_mm = spread.max(where=core, initial=0) - spread
    necrosis = _nearest(-np.minimum(rim_mm, 7) + 1.1 * ragged + 0.5 * grain, core & (rim_mm > 1.5), tumor.necrotic_ml)
    # Oedema runs along white matter and spares the cortex, which gives it its fingers.
    reach = np.minimum(-rim_mm, from_cavity - from_cavity.max(where=cavity, initial=-np.inf) + 3) + 25 * far_side
    seep = reach * (1 - 0.15 * lobes.clip(-2, 2)) * (4.5 - 3.5 * white) + 5 * (1 - white) + 0.8 * ragged
    edema = _nearest(seep, free & ~cavity & ~core & ~fluid, tumor.flair_ml)

    parts = {Label.FLAIR: edema | core, Label.ENHANCING: core, Label.NECROTIC: necrosis, Label.CAVITY: cavity}
    for label, mask in parts.items():
        labels[box][mask] = label
        share = ndimage.gaussian_filter(mask.astype(np.float32), 0.9 if label == Label.FLAIR else 0.6, truncate=2.5)
        uneven = (0.05 * lobes + 0.02 * grain) if label == Label.FLAIR else (0.07 * ragged + 0.1 * grain)
        for array, brightness in zip((t1c, flair), BRIGHTNESS[label], strict=True):
            array += share * (brightness * (1 + uneven) - array)


def _mass_effect(tumor: Tumor, offsets: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """How far each voxel was pushed away from the tumour: most at its edge, and not at all at the skull."""
    radius = np.linalg.norm(offsets, axis=0) + 1e-3
    added_mm3 = 1000 * (0.7 * (tumor.enhancing_ml + tumor.necrotic_ml) + 0.2 * tumor.flair_ml)
    push = radius - np.cbrt(np.maximum(radius**3 - added_mm3 * 3 / (4 * np.pi), (0.6 * radius) ** 3))
    held = ramp(radius, REACH_MM - 1, 0.6 * REACH_MM) * ramp(ndimage.uniform_filter(brain.astype("f4"), 15), 0.6, 1)
    return offsets * (push * held / radius)


def _nearest(distance: np.ndarray, allowed: np.ndarray, ml: float) -> np.ndarray:
    """The allowed voxels of least distance that together hold this volume."""
    count = round(1000 * ml)
    if not count:
        return np.zeros_like(allowed)
    return allowed & (distance <= np.partition(distance[allowed], count - 1)[count - 1])
