"""Writing and reading DICOM Segmentation objects."""

import warnings
from collections.abc import Collection
from typing import Any

import highdicom as hd
import numpy as np
from PIL import ImageColor
from pydicom import Dataset
from pydicom.sr.coding import Code

from inference.formats.dicom import LPS_TO_RAS
from inference.formats.limits import check_voxel_count
from inference.labels import COLORS, STRUCTURE_NAMES, STRUCTURES
from inference.measure import structure_mask
from inference.radiotherapy.source import MANUFACTURER, MODEL_NAME, VERSION, Provenance, Source, item
from inference.volume import Volume, bounding_box

# highdicom's remark on a name of one word would put that name in the log.
warnings.filterwarnings("ignore", message=".*unlikely to represent the intended person name")

BRAIN = Code("12738006", "SCT", "Brain")
ALTERED_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
FINDINGS = {
    "enhancing": Code("108369006", "SCT", "Neoplasm"),
    "flair": Code("79654002", "SCT", "Edema"),
    "necrotic": Code("6574001", "SCT", "Necrosis"),
    "cavity": Code("2483006", "SCT", "Cavity"),
    "gtv1": Code("52988006", "SCT", "Lesion"),
    "gtv2": Code("52988006", "SCT", "Lesion"),
}


def segment_structures(known: Collection[str]) -> list[str]:
    """The structures that become segments 1, 2, ...: the known parts, and a GTV that they do not add up to."""
    chosen: list[str] = []
    for name in sorted(known, key=lambda name: (len(STRUCTURES[name]), STRUCTURES[name])):
        if not set(STRUCTURES[name]) <= {label for earlier in chosen for label in STRUCTURES[earlier]}:
            chosen.append(name)
    return chosen


def build_seg(labels: np.ndarray, *, known: Collection[str], source: Source, provenance: Provenance) -> Dataset:
    """A binary segmentation of labels that lie on the source's grid."""
    structures = segment_structures(known)
    slab = bounding_box(labels)[2] if labels.any() else slice(0, 1)
    frames = np.ascontiguousarray(labels[:, :, slab].T)
    # Each segment's voxels lie together in memory, which is how highdicom reads them.
    segments = np.moveaxis(np.stack([structure_mask(frames, name) for name in structures]).view(np.uint8), 0, -1)
    return hd.seg.Segmentation(
        source_images=list({header.SOPInstanceUID: header for header in source.headers[slab]}.values()),
        pixel_array=segments,
        segmentation_type="BINARY",
        segment_descriptions=[_describe(number, name, provenance) for number, name in enumerate(structures, start=1)],
        omit_empty_frames=bool(segments.any()),
        series_instance_uid=provenance.uid("seg series"),
        sop_instance_uid=provenance.uid("seg"),
        series_number=9002,
        instance_number=1,
        series_description="LIT segmentation",
        content_label="LIT",
        manufacturer=MANUFACTURER,
        manufacturer_model_name=MODEL_NAME,
        software_versions=VERSION,
        device_serial_number="1",
        content_date=provenance.date,
        content_time=provenance.time,
        specific_character_set="ISO_IR 192",
        **_geometry(source, slab),
    )


def _geometry(source: Source, slab: slice) -> dict[str, Any]:
    """The slice spacing is always stated, since readers cannot tell it from the few slices of a small lesion."""
    lps, spacing = LPS_TO_RAS @ source.grid.affine, source.grid.spacing_mm
    directions = lps[:3, :2] / spacing[:2]
    slice_mm = abs(float(np.cross(*directions.T) @ lps[:3, 2]))
    if not source.is_multiframe:
        return {"pixel_measures": hd.PixelMeasuresSequence(source.header.PixelSpacing, slice_mm, slice_mm)}
    positions = [(lps[:3, 3] + k * lps[:3, 2]).tolist() for k in range(slab.start, slab.stop)]
    measures = hd.PixelMeasuresSequence(spacing[1::-1].tolist(), slice_mm, slice_mm)
    orientation = hd.PlaneOrientationSequence("PATIENT", directions.T.ravel().tolist())
    # highdicom looks for these among the shared groups alone, and Philips repeats them in every frame.
    source.header.SharedFunctionalGroupsSequence = [
        item(PixelMeasuresSequence=measures, PlaneOrientationSequence=orientation)
    ]
    return {
        "pixel_measures": measures,
        "plane_orientation": orientation,
        "plane_positions": [hd.PlanePositionSequence("PATIENT", position) for position in positions],
    }


def _describe(number: int, structure: str, provenance: Provenance) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=STRUCTURE_NAMES[structure],
        segmented_property_category=ALTERED_STRUCTURE,
        segmented_property_type=FINDINGS[structure],
        anatomic_regions=[BRAIN],
        algorithm_type="SEMIAUTOMATIC" if provenance.by_hand else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            provenance.algorithm, ARTIFICIAL_INTELLIGENCE, VERSION
        ),
        display_color=hd.color.CIELabColor.from_rgb(*ImageColor.getrgb(COLORS[structure])),
        tracking_id=STRUCTURE_NAMES[structure],
        tracking_uid=provenance.uid("tracking", structure),
    )


def segment_names(seg: Dataset) -> dict[int, str]:
    background = seg.get("PixelPaddingValue", 0)
    return {s.SegmentNumber: s.SegmentLabel for s in seg.SegmentSequence if s.SegmentNumber != background}


def read_segments(dataset: Dataset, numbers: Collection[int]) -> dict[int, Volume]:
    """Segments on the file's own grid, which may be cropped. A fractional one is cut at one half."""
    seg = hd.seg.Segmentation.from_dataset(dataset, copy=False)
    geometry = seg.get_volume_geometry(allow_missing_positions=True, rtol=0.01)
    if geometry is None:
        raise ValueError("its frames do not form a regular grid")
    check_voxel_count(geometry.spatial_shape)
    masks = {}
    for number in numbers:
        volume = seg.get_volume(segment_numbers=[number], allow_missing_positions=True, rtol=0.01)
        masks[number] = Volume(volume.array[..., 0] >= 0.5, LPS_TO_RAS @ volume.affine)
    return masks
