"""How a scan is turned and windowed for the eye, in pictures and in the viewer alike."""

import itertools

import numpy as np

from inference.volume import Volume

SAMPLE_MM = 3.0
# The part of the head's box, along each axis, that holds brain and no scalp.
BRAIN_FRACTION = 0.6


def upright(volume: Volume) -> Volume:
    """The same voxels in the same places, with the axes swapped and flipped to run nearest to R, A and S."""
    cosines = volume.affine[:3, :3] / volume.spacing_mm
    order = list(max(itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[range(3), axes]).sum()))
    array, affine = volume.array.transpose(order), volume.affine[:, [*order, 3]].astype(float)
    for axis in range(3):
        if affine[axis, axis] < 0:
            array = np.flip(array, axis)
            affine[:, 3] += affine[:, axis] * (array.shape[axis] - 1)
            affine[:, axis] *= -1
    return Volume(array, affine)


def head_points(scan: Volume) -> np.ndarray:
    """Points (RAS mm), a few millimetres apart, that fill the head."""
    sample = _sample(scan)
    return np.argwhere(_head(sample.array)) @ sample.affine[:3, :3].T + sample.affine[:3, 3]


def display_window(scan: Volume) -> tuple[float, float]:
    """The values shown as black and white.

    White is set by the middle of the head, since scalp fat is far brighter than the brain. It is at least twice the
    brain's usual value, so that normal brain looks alike at every visit, with or without a bright lesion.
    """
    values = _sample(scan).array
    black = float(np.percentile(values, 1))
    head = np.argwhere(_head(values))
    central = head[(np.abs(head - head.mean(axis=0)) <= np.ptp(head, axis=0) * BRAIN_FRACTION / 2 + 1).all(axis=1)]
    usual, brightest = np.percentile(values[tuple((central if len(central) else head).T)], [50, 99.7]) - black
    return black, black + (float(max(2 * usual, min(brightest, 3.5 * usual))) or 1.0)


def _sample(scan: Volume) -> Volume:
    steps = np.maximum((SAMPLE_MM / scan.spacing_mm).round().astype(int), 1)
    array = scan.array[:: steps[0], :: steps[1], :: steps[2]].astype(np.float32)
    return Volume(np.nan_to_num(array, posinf=0, neginf=0), scan.affine @ np.diag([*steps, 1]))


def _head(values: np.ndarray) -> np.ndarray:
    low, high = np.percentile(values, [1, 99])
    return values >= low + 0.15 * (high - low)
