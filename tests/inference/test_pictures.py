import numpy as np
import pytest
from PIL import ImageColor

from inference.labels import COLORS, Label
from inference.pictures import PLANES, key_slices, lesion_center
from tests.grids import AXES, LESION, head_on

SIZE = 160


def outline(tile, structure):
    return np.argwhere((np.asarray(tile) == ImageColor.getrgb(COLORS[structure])).all(axis=-1))


@pytest.mark.parametrize("grid", AXES)
@pytest.mark.parametrize("plane", PLANES)
def test_a_round_right_frontal_lesion_is_round_and_at_the_upper_left(grid, plane):
    scan, labels = head_on(grid, lesion_mm=13)
    tile = key_slices(labels, [scan], planes=[plane], size=SIZE)
    ring = outline(tile, "enhancing")
    row, column = ring.mean(axis=0).astype(int)
    height, width = np.ptp(ring, axis=0)
    assert row < SIZE / 2 and column < SIZE / 2
    assert height / width == pytest.approx(1, abs=0.2)
    assert min(tile.getpixel((int(column), int(row)))) > 240


def test_a_scan_on_another_grid_lines_up_with_the_labels():
    _, labels = head_on("oblique")
    scan, _ = head_on("sagittal")
    tile = key_slices(labels, [scan], size=SIZE)
    bright = np.argwhere(np.asarray(tile).min(axis=-1) > 240)
    assert np.abs(bright.mean(axis=0) - outline(tile, "enhancing").mean(axis=0)).max() < 1.5


def test_nested_parts_keep_their_own_colours():
    scan, outer = head_on("lps", lesion_mm=16)
    labels = np.where(outer.array, Label.FLAIR, 0)
    labels[head_on("lps", lesion_mm=11)[1].array > 0] = Label.ENHANCING
    labels[head_on("lps", lesion_mm=6)[1].array > 0] = Label.NECROTIC
    tile = key_slices(scan.with_array(labels), [scan], size=SIZE, point=LESION)
    widths = [np.ptp(outline(tile, name)[:, 1]) for name in ("necrotic", "enhancing", "flair")]
    assert np.array(widths) / widths[-1] == pytest.approx([6 / 16, 11 / 16, 1], abs=0.1)


def test_a_nodule_inside_a_cavity_is_outlined_as_enhancing():
    scan, cavity = head_on("lps", lesion_mm=16)
    labels = np.where(head_on("lps", lesion_mm=5)[1].array, Label.ENHANCING, (cavity.array > 0) * Label.CAVITY)
    assert len(outline(key_slices(scan.with_array(labels), [scan], size=SIZE), "enhancing")) > 20


def test_the_key_slice_cuts_the_larger_of_two_lesions():
    _, labels = head_on("lps")
    labels.array[30:34, 35:39, :] = Label.ENHANCING
    assert np.linalg.norm(lesion_center(labels) - LESION) < 5


def test_no_lesion_gives_the_middle_slice_without_outlines():
    scan, labels = head_on("ras", lesion_mm=0)
    row = key_slices(labels, [scan, scan], planes=PLANES, size=SIZE)
    pixels = np.asarray(row)
    assert row.size == (6 * SIZE, SIZE)
    assert pixels[SIZE // 2, SIZE // 2].min() > 100
    assert not np.ptp(pixels, axis=-1).any()
