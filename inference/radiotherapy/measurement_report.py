"""Writing a TID 1500 measurement report."""

from collections.abc import Mapping
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from inference.labels import STRUCTURE_NAMES
from inference.radiotherapy.seg import BRAIN, FINDINGS, segment_structures
from inference.radiotherapy.source import MANUFACTURER, MODEL_NAME, VERSION, Provenance, Source, stable_uid

VOLUME = Code("118565006", "SCT", "Volume")
MILLILITER = Code("ml", "UCUM", "milliliter")
DEVICE = hd.sr.CodedConcept("121007", "DCM", "Device")
MRI_HEAD = Code("24590-2", "LN", "MR Brain")
VOXEL_SUM = Code("126030", "DCM", "Sum of segmented voxel volumes")


def build_report(
    volumes_ml: Mapping[str, float | None], *, seg: Dataset, source: Source, provenance: Provenance
) -> Dataset:
    """One measurement group a structure. Those that are segments of `seg` refer to it; unknown ones are left out."""
    known = {name: value for name, value in volumes_ml.items() if value is not None}
    segments = segment_structures(known)
    observer = hd.sr.DeviceObserverIdentifyingAttributes(uid=stable_uid(MANUFACTURER), name=MODEL_NAME)
    groups: list[Any] = []
    for structure, volume_ml in known.items():
        content: dict[str, Any] = {
            "tracking_identifier": hd.sr.TrackingIdentifier(
                provenance.uid("tracking", structure), STRUCTURE_NAMES[structure]
            ),
            "finding_type": FINDINGS[structure],
            "finding_sites": [hd.sr.FindingSite(BRAIN)],
            "measurements": [hd.sr.Measurement(VOLUME, volume_ml, MILLILITER, method=VOXEL_SUM)],
        }
        if structure in segments:
            segment = hd.sr.ReferencedSegment(
                sop_class_uid=seg.SOPClassUID,
                sop_instance_uid=seg.SOPInstanceUID,
                segment_number=segments.index(structure) + 1,
                source_series=hd.sr.SourceSeriesForSegmentation(source.header.SeriesInstanceUID),
            )
            groups.append(
                hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(referenced_segment=segment, **content)
            )
        else:
            groups.append(hd.sr.MeasurementsAndQualitativeEvaluations(**content))
    report = hd.sr.MeasurementReport(
        observation_context=hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(DEVICE, observer)),
        procedure_reported=MRI_HEAD,
        imaging_measurements=groups,
    )
    return hd.sr.ComprehensiveSR(
        evidence=[*source.files, seg],
        content=report,
        record_evidence=True,
        is_complete=True,
        series_instance_uid=provenance.uid("report series"),
        sop_instance_uid=provenance.uid("report"),
        series_number=9003,
        instance_number=1,
        series_description="LIT measurements",
        manufacturer=MANUFACTURER,
        manufacturer_model_name=MODEL_NAME,
        software_versions=VERSION,
        content_date=provenance.date,
        content_time=provenance.time,
        specific_character_set="ISO_IR 192",
    )
