"""The separate enhancing lesions of one label map."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from inference.labels import Label
from inference.lesions.diameters import Diameters, measure_diameters
from inference.resampling import transform_points
from inference.volume import Volume, bounding_box

# Less enhancement than this is a speck: it adds to the visit's total, and is not followed.
SMALLEST_ML = 0.1
MEASURABLE_MM = 10.0
# Of the six sides along the grid's axes.
SURROUNDED_ON_SIDES = 4
CELL_MM = 2.0
# Cells are numbered within a cube this many wide about the origin, far larger than any scanner.
_CUBE = (2**16,) * 3


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One connected piece of enhancement, with the necrosis that it surrounds. Places are RAS points of its scan."""

    enhancing_ml: float
    diameters: Diameters
    center: list[float]
    # Where the piece lies, as the sorted numbers of small cubes.
    cells: np.ndarray

    @property
    def measurable(self) -> bool:
        return self.diameters.short_mm >= MEASURABLE_MM

    @property
    def points(self) -> np.ndarray:
        return (np.stack(np.unravel_index(self.cells, _CUBE), axis=1) - _CUBE[0] // 2) * CELL_MM

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"cells": np.diff(self.cells, prepend=0).tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Finding":
        return cls(
            enhancing_ml=data["enhancing_ml"],
            diameters=Diameters(**data["diameters"]),
            center=data["center"],
            cells=np.cumsum(data["cells"]),
        )


def cells_of(points: np.ndarray) -> np.ndarray:
    indices = np.rint(points / CELL_MM).astype(np.int64) + _CUBE[0] // 2
    return np.unique(np.ravel_multi_index(tuple(indices.T), _CUBE, mode="clip"))


def find_lesions(labels: Volume) -> list[Finding]:
    """The largest comes first."""
    core = (labels.array == Label.ENHANCING.value) | (labels.array == Label.NECROTIC.value)
    if not core.any():
        return []
    box = bounding_box(core)
    labels = labels.crop(box)
    enhancing = labels.array == Label.ENHANCING.value
    pieces, _ = ndimage.label(enhancing | (core[box] & _surrounded(enhancing)), np.ones((3, 3, 3)))
    volumes_ml = np.bincount(pieces[enhancing]) * labels.voxel_ml
    boxes = ndimage.find_objects(pieces)
    findings = []
    for number in np.flatnonzero(volumes_ml >= SMALLEST_ML):
        piece = labels.with_array(pieces).crop(boxes[number - 1])
        findings.append(_describe(piece.with_array(piece.array == number), float(volumes_ml[number])))
    return sorted(findings, key=lambda finding: -finding.enhancing_ml)


def _surrounded(enhancing: np.ndarray) -> np.ndarray:
    """The inside of a rim, even a broken one. A fleck of enhancement does not take on the size of the mass it is in."""
    walls = np.zeros(enhancing.shape, np.uint8)
    for axis in range(3):
        walls += np.logical_or.accumulate(enhancing, axis)
        walls += np.flip(np.logical_or.accumulate(np.flip(enhancing, axis), axis), axis)
    return walls >= SURROUNDED_ON_SIDES


def _describe(piece: Volume, enhancing_ml: float) -> Finding:
    voxels = np.argwhere(piece.array)
    # A thick slice stands for several points, so that it leaves no empty cells between itself and the next.
    parts = np.ceil(piece.spacing_mm / CELL_MM).astype(int)
    offsets = (np.argwhere(np.ones(parts)) + 0.5) / parts - 0.5
    return Finding(
        enhancing_ml=round(enhancing_ml, 3),
        diameters=measure_diameters(piece),
        center=transform_points(piece.affine, voxels.mean(axis=0)).round(2).tolist(),
        cells=cells_of(transform_points(piece.affine, (voxels[:, None] + offsets).reshape(-1, 3))),
    )
