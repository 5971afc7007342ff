"""Between the pixels of one slice and the polygons around them. Pixel centres lie at whole coordinates."""

import numpy as np
from skimage.measure import find_contours

# A keyhole's channel runs this far inside a line of pixels: on neither their edges nor their centres.
CHANNEL_OFFSET = 0.25


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """Polygons along the pixels' edges, whose area is therefore exactly the mask's.

    A hole is joined to its outline by a channel of no width, as the DICOM standard describes. That keeps it a hole
    both in readers that unite the polygons of a slice and in those that subtract nested ones.
    """
    loops = [_corners(loop) - 1 for loop in find_contours(np.pad(mask, 1), 0.5, positive_orientation="high")]
    outlines = [loop for loop in loops if signed_area(loop) > 0]
    for hole in sorted((loop for loop in loops if signed_area(loop) < 0), key=lambda loop: loop[:, 0].min()):
        _join(hole, outlines)
    return outlines


def signed_area(polygon: np.ndarray) -> float:
    following = np.roll(polygon, -1, axis=0)
    return float(polygon[:, 0] @ following[:, 1] - polygon[:, 1] @ following[:, 0]) / 2


def _corners(loop: np.ndarray) -> np.ndarray:
    """Marching squares cuts each corner between the middles of two edges. These are the corners it cut."""
    start, end = loop[:-1], loop[1:]
    return np.where(start % 1 > 0, start, end)[(start != end).all(axis=1)]


def _join(hole: np.ndarray, outlines: list[np.ndarray]) -> None:
    """Cut from the hole's top edge up to the nearest outline, which already holds every hole that starts higher."""
    top, left = hole[np.lexsort(hole.T[::-1])[0]]
    column = left + CHANNEL_OFFSET
    _, number, edge = max(
        (outline[edge, 0], number, edge)
        for number, outline in enumerate(outlines)
        for edge in _edges_across(outline, column)
        if outline[edge, 0] < top
    )
    outline = outlines[number]
    entry = next(edge for edge in _edges_across(hole, column) if hole[edge, 0] == top)
    channel = np.array([[outline[edge, 0], column], [top, column]])
    detour = [channel, np.roll(hole, -entry - 1, axis=0), channel[::-1]]
    outlines[number] = np.concatenate([outline[: edge + 1], *detour, outline[edge + 1 :]])


def _edges_across(polygon: np.ndarray, column: float) -> np.ndarray:
    beyond = polygon[:, 1] > column
    return np.flatnonzero(beyond != np.roll(beyond, -1))


def fill(polygons: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside an odd number of the polygons, which must lie inside `shape`."""
    start = np.concatenate(polygons)
    end = np.concatenate([np.roll(polygon, -1, axis=0) for polygon in polygons])
    first_row, stop_row = np.ceil(np.sort([start[:, 0], end[:, 0]], axis=0)).astype(int)
    counts = stop_row - first_row
    edges = np.repeat(np.arange(len(start)), counts)
    rows = np.arange(len(edges)) - (counts.cumsum() - stop_row)[edges]
    origin, step = start[edges], (end - start)[edges]
    columns = np.ceil(origin[:, 1] + (rows - origin[:, 0]) * step[:, 1] / step[:, 0]).astype(int)
    crossings = np.zeros(shape, bool)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings, axis=1)
