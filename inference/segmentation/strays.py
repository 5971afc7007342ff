"""Parts of the outline that are more often healthy tissue than lesion. The limits come from training cases."""

import numpy as np
from scipy import ndimage

from inference.result import Check
from inference.segmentation.labeling import SURE_LOGIT
from inference.segmentation.parts import connected_parts
from inference.segmentation.quality import NEGLIGIBLE_ML
from inference.volume import Volume

# A part's certainty is the logit that this much of it reaches.
PEAK_ML = 0.05
# Sinuses, cisterns and orbital fat lie at the brain's surface, and pass for a small tumour or cavity.
SURFACE_MM, SURFACE_LOGIT, LARGEST_SURFACE_ML = 6, 9.0, 10
# Faint FLAIR spots away from the lesion are mostly age or artefact.
SPOT_LOGIT, SPOT_SHARE_OF_SUREST = 7.5, 0.6
REPORTED_ML = 0.3
DIRECTIONS = ("left", "right"), ("posterior", "anterior"), ("inferior", "superior")
OFF_CENTER_MM = 12


def drop_strays(logits: dict[str, Volume], *, brain: np.ndarray) -> tuple[dict[str, Volume], list[Check]]:
    """`brain` lies on the logits' grid. A reader is told of any core that is left out, since it may be a new lesion."""
    if "gtv1" not in logits:
        return logits, []
    whole = logits["gtv1"]
    peak_voxels = max(round(PEAK_ML / whole.voxel_ml), 1)
    found = [
        (box, part, float(np.sort(whole.array[box][part])[-peak_voxels:][0]))
        for box, part in connected_parts(whole.array > 0, margin=np.ceil(SURFACE_MM / whole.spacing_mm).astype(int))
    ]

    spot_logit = min(SPOT_LOGIT, SPOT_SHARE_OF_SUREST * max((peak for *_, peak in found), default=0))
    kept, checks = whole.array.copy(), []
    for box, part, peak in found:
        core_ml = whole.ml(logits["gtv2"].array[box][part] > 0) if "gtv2" in logits else 0
        logit, largest_ml = (SURFACE_LOGIT, LARGEST_SURFACE_ML) if core_ml else (spot_logit, NEGLIGIBLE_ML["gtv1"])
        if peak >= logit or whole.ml(part) >= largest_ml or (core_ml and not _at_surface(part, brain[box], whole)):
            continue
        kept[box][part] *= -1
        if core_ml >= REPORTED_ML and peak > SURE_LOGIT["gtv1"]:
            message = (
                f"At the brain's surface ({_where(box, whole)}), {core_ml:.1f} mL that is more like a vein, fat or "
                "fluid than tumour was left out."
            )
            checks.append(Check(name="left_out", value=round(core_ml, 3), verdict="needs_review", message=message))
    return logits | {"gtv1": whole.with_array(kept)}, checks


def _at_surface(part: np.ndarray, brain: np.ndarray, grid: Volume) -> bool:
    return not brain.all() and np.median(ndimage.distance_transform_edt(brain, grid.spacing_mm)[part]) < SURFACE_MM


def _where(box: tuple[slice, ...], grid: Volume) -> str:
    """As seen from the middle of the grid, which lies around the brain."""
    voxels = [(side.start + min(side.stop, size) - size) / 2 for side, size in zip(box, grid.shape, strict=True)]
    offsets_mm = grid.affine[:3, :3] @ voxels
    words = [pair[int(mm > 0)] for pair, mm in zip(DIRECTIONS, offsets_mm, strict=True) if abs(mm) > OFF_CENTER_MM]
    return ", ".join(words) or "central"
