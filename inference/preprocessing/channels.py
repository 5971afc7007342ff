"""Intensities in units of normal brain, stacked as a network's channels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from inference.errors import LitError
from inference.labels import SEQUENCE_NAMES, Sequence
from inference.segmentation.plan import WITH_SKULL, Plan

BRIGHTEST = 5.0
# Every third voxel along each axis is plenty for a median.
SPARSE = np.s_[::3, ::3, ::3]


@dataclass(frozen=True)
class Normalized:
    """A scan divided by its brain's median, which a lesion hardly moves, so that 1.5 is half as bright again.

    `image` is a numpy array or, in training, a tensor. `mean` and `deviation` are the whole brain's, in these units.
    """

    image: Any
    mean: float
    deviation: float


def normalize(image: np.ndarray, *, brain: np.ndarray, sequence: Sequence) -> Normalized:
    values = image[SPARSE][brain[SPARSE]]
    values = values[values != 0]
    darkest, median, bright = np.percentile(values, [0.5, 50, 99.5]) if values.size else (0, 0, 0)
    if bright <= darkest:
        raise LitError(f"The {SEQUENCE_NAMES[sequence]} is blank where the brain is.")
    # A scan that was stored as z-scores has lost its zero, for which the darkest fluid has to stand in.
    zero = darkest - 0.15 * (median - darkest) if darkest < 0 else 0
    unit = np.float32(median - zero)
    shifted = np.where(image == 0, 0, image - np.float32(zero)) if zero else image
    return Normalized(
        np.clip(shifted / unit, 0, BRIGHTEST), float((values.mean() - zero) / unit), float(values.std() / unit)
    )


def plan_channels(scans: Mapping[Sequence, Normalized], *, brain: Any, plan: Plan) -> list[Any]:
    """The plan's channels in order. A sequence that was not given is all zeros."""
    channels = []
    for name in plan.channels:
        scan = scans.get(name.removesuffix(WITH_SKULL))  # type: ignore[call-overload]
        if scan is None:
            channels.append(next(iter(scans.values())).image * 0)
            continue
        image = (scan.image - scan.mean) / scan.deviation if plan.normalization == "z-score" else scan.image
        channels.append(image * (scan.image > 0 if name.endswith(WITH_SKULL) else brain))
    return channels


def normalize_head(image: Any) -> Any:
    """A scan of any contrast, before its brain is known, in units of its tissue's mean. For arrays and tensors."""
    sample = image[SPARSE]
    tissue = sample > sample.mean()
    return (image * (tissue.sum() / (sample * tissue).sum().clip(min=1e-6))).clip(0, BRIGHTEST)
