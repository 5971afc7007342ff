"""Whether two visits were scanned so differently that a change in volume may come from the scanner."""

from collections.abc import Iterable, Mapping

from inference.labels import SEQUENCE_NAMES, Sequence
from inference.result import Check

LARGEST_SPACING_RATIO = 2.0
# Below this, slices are thin enough that their spacing does not move a volume.
THIN_SLICES_MM = 2.0


def protocol_change(previous: Mapping[Sequence, Iterable[float]], current: Mapping[Sequence, Iterable[float]]) -> Check:
    """Both give each sequence's voxel spacing in mm. Only the contrast T1 and the FLAIR are compared."""
    changes, largest = [], 1.0
    for name in ("t1c", "flair"):
        if (name in previous) != (name in current):
            changes.append(f"only one of them has a {SEQUENCE_NAMES[name]}")
        elif name in current:
            before, now = max(previous[name]), max(current[name])
            ratio = max(before, now) / max(min(before, now), THIN_SLICES_MM)
            largest = max(largest, ratio)
            if ratio >= LARGEST_SPACING_RATIO:
                changes.append(f"{SEQUENCE_NAMES[name]} slices went from {before:.1f} to {now:.1f} mm apart")
    return Check(
        name="protocol_change",
        value=round(float(largest), 2),
        verdict="needs_review" if changes else "scored",
        message=f"This visit and the one before were scanned differently: {'; '.join(changes)}."
        if changes
        else "The protocol is like the previous visit's.",
    )
