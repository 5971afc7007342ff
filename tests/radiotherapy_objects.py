"""Small synthetic scans, and the objects that a planning system would send with them."""

import io
import subprocess
from datetime import datetime

import numpy as np
import pydicom
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, RTDoseStorage, SpatialRegistrationStorage, generate_uid
from scipy.spatial.transform import Rotation

from inference.formats.dicom import LPS_TO_RAS, read_dicom
from inference.radiotherapy.rtstruct import write_rtstruct
from inference.radiotherapy.source import Provenance, Source, encode, item
from inference.radiotherapy.targets import Target
from inference.volume import Volume
from tests.dicom_series import write_series
from tests.services import program

PROVENANCE = Provenance(key="test", created=datetime(2024, 3, 1, 9, 30), algorithm="test model", by_hand=False)


def grid(spacing=(1, 1, 1), angles=(0, 0, 0), shape=(56, 48, 24)):
    """An empty scan whose middle lies near the origin."""
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix() * spacing
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) / 2) + [0.123456789, -0.3, 0.2]
    return Volume(np.zeros(shape, np.int16), affine)


def distance_mm(scan, center=(0, 0, 0)):
    points = np.moveaxis(np.indices(scan.shape), 0, -1) @ scan.affine[:3, :3].T + scan.affine[:3, 3]
    return np.linalg.norm(points - center, axis=-1)


def lesion_labels(scan):
    """Off centre: a cavity in an enhancing ring in oedema, and a separate spot of necrosis."""
    distance = distance_mm(scan, (4, -2, 1))
    labels = np.select([distance < 4, distance < 7, distance < 10], [4, 3, 2]).astype(np.uint8)
    labels[distance_mm(scan, (-12, 6, -2)) < 3] = 1
    return scan.with_array(labels)


def dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())


def source_of(folder, scan, **options):
    (stack,) = read_dicom(write_series(folder, scan, **options))
    return Source.of(stack)


def parse(data):
    return pydicom.dcmread(io.BytesIO(data))


def structure_set(source, masks):
    targets = [Target(name=name, mask=mask, color="#ffffff", description="") for name, mask in masks.items()]
    return parse(write_rtstruct(targets, source=source, provenance=PROVENANCE))


def _object(**values):
    dataset = item(SOPInstanceUID=generate_uid(), PatientName="Plan^Name", **values)
    dataset.file_meta = FileMetaDataset(item(TransferSyntaxUID=ExplicitVRLittleEndian))
    return dataset


def rt_dose(frame_of_reference, *, center=(0, 0, 0)):
    """60 Gy within 8 mm of `center` (RAS), falling by 3 Gy a millimetre: the 80% isodose lies at 12 mm."""
    scan = grid(spacing=(2, 2.5, 3), angles=(0, 0, 180), shape=(40, 30, 24))
    gray = np.clip(60 - 3 * (distance_mm(scan, center) - 8), 0, 60)
    return _object(
        SOPClassUID=RTDoseStorage,
        Modality="RTDOSE",
        FrameOfReferenceUID=frame_of_reference,
        ImagePositionPatient=[round(value, 4) for value in (LPS_TO_RAS @ scan.affine)[:3, 3]],
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=[2.5, 2],
        GridFrameOffsetVector=[3 * k for k in range(24)],
        Columns=40,
        Rows=30,
        NumberOfFrames=24,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        BitsAllocated=16,
        BitsStored=16,
        HighBit=15,
        PixelRepresentation=0,
        DoseUnits="GY",
        DoseSummationType="PLAN",
        DoseGridScaling=0.001,
        PixelData=np.rint(gray * 1000).astype("<u2").tobytes(order="F"),
    )


def spatial_registration(*, fixed, moving, moving_to_fixed_lps):
    def entry(frame, matrix):
        step = item(FrameOfReferenceTransformationMatrix=matrix.ravel().tolist())
        return item(FrameOfReferenceUID=frame, MatrixRegistrationSequence=[item(MatrixSequence=[step])])

    return _object(
        SOPClassUID=SpatialRegistrationStorage,
        Modality="REG",
        FrameOfReferenceUID=fixed,
        RegistrationSequence=[entry(fixed, np.eye(4)), entry(moving, moving_to_fixed_lps)],
    )


def saved(path, dataset):
    path.write_bytes(dataset if isinstance(dataset, bytes) else encode(dataset))
    return path


def validator_errors(path):
    report = subprocess.run([program("dciodvfy"), path], capture_output=True, text=True, errors="replace")
    assert report.stderr, "dciodvfy names the kind of object that it has checked"
    return [line for line in report.stderr.splitlines() if "Error" in line]
