"""Otsu cavity removal: what enhances inside a GTV2, from the contrast T1's brightness alone."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_multiotsu

from inference.preprocessing.channels import with_true_zero
from inference.volume import Volume, bounding_box

CLASSES = 4
NEIGHBORHOOD_MM = 15
# In units of the nearby normal brain's upper quartile. Chosen on training cases.
DARKEST_ENHANCEMENT = 1.05
CERTAIN_ENHANCEMENT = 1.15
SEED_BRIGHTNESS = 1.3
SMALLEST_SEED_ML = 0.02


def remove_cavity(t1c: Volume, gtv2: np.ndarray, *, brain: np.ndarray) -> np.ndarray:
    """The GTV2 split into four classes of brightness, less the darkest.

    Otsu's method finds four classes in anything, so its threshold is held to the brightness of normal brain. It
    cannot fall so low as to keep fluid, nor rise so high as to cut into a solid nodule. A part that is nowhere
    clearly brighter than brain is the cavity's wall, and is dropped.
    """
    enhancing = np.zeros(gtv2.shape, bool)
    if not gtv2.any():
        return enhancing
    box = bounding_box(gtv2, margin=np.ceil(NEIGHBORHOOD_MM / t1c.spacing_mm))
    image, inside = with_true_zero(t1c).array[box].astype(np.float32), gtv2[box].astype(bool)
    around = image[brain[box].astype(bool) & ~inside]
    relative = image / max(float(np.percentile(around if around.size else image, 75)), 1e-9)

    threshold = np.clip(_darkest_class_top(relative[inside]), DARKEST_ENHANCEMENT, CERTAIN_ENHANCEMENT)
    parts, count = ndimage.label(inside & (relative > threshold), np.ones((3, 3, 3)))
    # Smoothed, so that noise alone makes no seed.
    seeds = ndimage.gaussian_filter(relative, 0.7 / t1c.spacing_mm) > SEED_BRIGHTNESS
    seeded = np.bincount(parts[seeds], minlength=count + 1) * t1c.voxel_ml >= SMALLEST_SEED_ML
    seeded[0] = False
    enhancing[box] = seeded[parts]
    return enhancing


def unconfirmed(enhancing: np.ndarray, *, otsu: np.ndarray) -> np.ndarray:
    """The connected parts of a network's enhancing label in which Otsu's method finds nothing."""
    doubted = np.zeros(enhancing.shape, bool)
    if enhancing.any():
        box = bounding_box(enhancing)
        parts, count = ndimage.label(enhancing[box], np.ones((3, 3, 3)))
        doubted[box] = (np.bincount(parts[otsu[box]], minlength=count + 1) == 0)[parts] & enhancing[box]
    return doubted


def _darkest_class_top(values: np.ndarray) -> float:
    counts, edges = np.histogram(values.clip(max=np.percentile(values, 99.5)), 64)
    if np.count_nonzero(counts) < CLASSES:
        return 0
    return float(threshold_multiotsu(classes=CLASSES, hist=(counts, edges[1:]))[0])
