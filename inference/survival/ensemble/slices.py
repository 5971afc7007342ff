"""The ensemble's input: axial slices through the tumour core, in MNI space at 1 mm, without the skull, as z-scores."""

from collections.abc import Collection, Mapping

import numpy as np

from inference.errors import LitError
from inference.labels import SEQUENCE_NAMES, Sequence
from inference.measure import structure_mask
from inference.resampling import resample, transform_points
from inference.template import scan_to_template
from inference.volume import Volume

CHANNELS: tuple[Sequence, ...] = ("t1c", "t2", "flair")
WINDOW_MM = 128
LEAST_CORE_MM2 = 25
Z_LIMIT = 5


def missing_sequences(sequences: Collection[str]) -> str | None:
    if missing := [SEQUENCE_NAMES[name] for name in CHANNELS if name not in sequences]:
        return f"The image model needs contrast T1, T2 and FLAIR, and this study has no {' or '.join(missing)}."
    return None


def core_slices(
    scans: Mapping[Sequence, Volume],
    *,
    labels: Volume,
    brain: Volume,
    reference_to_sequence: Mapping[Sequence, np.ndarray],
) -> np.ndarray:
    """Slices, channels, and a window around the core. `labels` and `brain` lie on the contrast T1's grid."""
    if reason := missing_sequences(scans):
        raise LitError(reason)
    core = labels.with_array(structure_mask(labels.array, "gtv2"))
    if not core.array.any():
        raise LitError("The image model reads slices through the tumour core, and this segmentation has none.")
    to_template = scan_to_template(scans["t1c"], brain=brain)
    to_scan = np.linalg.inv(to_template)
    grid = _window(transform_points(to_template @ core.affine, np.argwhere(core.array)))

    chosen = resample(core, onto=grid, onto_to_volume=to_scan, nearest=True).array.sum(axis=(0, 1)) >= LEAST_CORE_MM2
    if not chosen.any():
        raise LitError("The tumour core is too small for the image model.")
    inside = resample(brain, onto=grid, onto_to_volume=to_scan, nearest=True).array > 0
    brain_sample = Volume(brain.array[::2, ::2, ::2] > 0, brain.affine @ np.diag([2, 2, 2, 1]))

    channels = []
    for name in CHANNELS:
        to_sequence = np.asarray(reference_to_sequence.get(name, np.eye(4)))
        values = resample(scans[name], onto=brain_sample, onto_to_volume=to_sequence).array[brain_sample.array]
        # Zero is outside the scan's field of view.
        values = values[values != 0]
        if not values.size or not values.std():
            raise LitError(f"The {SEQUENCE_NAMES[name]} is blank inside the brain.")
        window = resample(scans[name], onto=grid, onto_to_volume=to_sequence @ to_scan).array
        channels.append(np.clip((window - values.mean()) / values.std(), -Z_LIMIT, Z_LIMIT) * (inside & (window != 0)))
    return np.stack(channels)[..., chosen].transpose(3, 0, 2, 1).astype(np.float32)


def _window(points: np.ndarray) -> Volume:
    corner = np.append(points[:, :2].mean(axis=0) - WINDOW_MM / 2, points[:, 2].min())
    affine = np.eye(4)
    affine[:3, 3] = corner.round()
    return Volume(np.zeros((WINDOW_MM, WINDOW_MM, int(np.ptp(points[:, 2])) + 2), np.uint8), affine)
