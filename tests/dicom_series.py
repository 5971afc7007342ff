"""Synthetic MR series as DICOM files, written without LIT's own code so that they can test it."""

import zipfile
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from inference.volume import Volume

DESCRIPTIONS = {"t1c": "AX T1 POST", "flair": "AX FLAIR", "t1": "AX T1 PRE", "t2": "AX T2"}
PATIENT = {"PatientName": "Testname^Synthetic", "PatientID": "MRN773401955286", "PatientBirthDate": "19610423"}


def small_volume(shape=(10, 12, 9), spacing=(1.5, 2.0, 15.0), seed=0):
    """Noise on an oblique, anisotropic grid: any flip, swap or shift of it shows."""
    a, b = np.radians([12, -7])
    about_x = np.array([[1, 0, 0], [0, np.cos(a), -np.sin(a)], [0, np.sin(a), np.cos(a)]])
    about_z = np.array([[np.cos(b), -np.sin(b), 0], [np.sin(b), np.cos(b), 0], [0, 0, 1]])
    affine = np.eye(4)
    affine[:3] = np.column_stack([about_x @ about_z @ np.diag(spacing), [-31.5, 17.25, -40]])
    return Volume(np.random.default_rng(seed).integers(0, 2000, shape).astype(np.int16), affine)


def _decimals(values):
    return [format_number_as_ds(float(value)) for value in values]


def _item(**tags):
    dataset = Dataset()
    dataset.update({keyword: value for keyword, value in tags.items() if value is not None})
    return dataset


def slices(volume, *, description="AX T1 POST", **tags):
    """One dataset for each k of array[column, row, k]. Tags go by keyword, and None leaves one out."""
    lps = np.diag([-1, -1, 1, 1]) @ volume.affine
    spacing = volume.spacing_mm
    pixels = np.rint(volume.array).astype(np.uint8 if volume.array.dtype == np.uint8 else "<i2")
    common = {
        **PATIENT,
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": MRImageStorage,
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "PatientSex": "O",
        "StudyInstanceUID": generate_uid(),
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": generate_uid(),
        "StudyDate": "20240115",
        "StudyTime": "093000",
        "SeriesNumber": 1,
        "SeriesDescription": description,
        "ImageOrientationPatient": _decimals([*lps[:3, 0] / spacing[0], *lps[:3, 1] / spacing[1]]),
        "PixelSpacing": _decimals([spacing[1], spacing[0]]),
        "SliceThickness": _decimals([spacing[2]])[0],
        "Rows": volume.shape[1],
        "Columns": volume.shape[0],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": 8 * pixels.itemsize,
        "HighBit": 8 * pixels.itemsize - 1,
        "PixelRepresentation": int(pixels.dtype != np.uint8),
    }
    datasets = []
    for k in range(volume.shape[2]):
        own = {
            "SOPInstanceUID": generate_uid(),
            "InstanceNumber": k + 1,
            "ImagePositionPatient": _decimals((lps @ [0, 0, k, 1])[:3]),
            "PixelData": pixels[:, :, k].T.tobytes(),
        }
        dataset = _item(**common | own | tags)
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        datasets.append(dataset)
    return datasets


def enhanced(datasets):
    """Classic slices as one enhanced multi-frame dataset. The first of them is used up."""
    groups = {
        "PlanePositionSequence": ["ImagePositionPatient"],
        "PlaneOrientationSequence": ["ImageOrientationPatient"],
        "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
        "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
        "MREchoSequence": ["EffectiveEchoTime"],
    }
    per_frame = [
        _item(**{group: [_item(**{word: dataset.get(word) for word in words})] for group, words in groups.items()})
        for dataset in datasets
    ]
    whole = datasets[0]
    whole.PixelData = b"".join(dataset.PixelData for dataset in datasets)
    for words in groups.values():
        for word in words:
            whole.pop(word, None)
    whole.SOPClassUID = EnhancedMRImageStorage
    whole.NumberOfFrames = len(datasets)
    whole.PerFrameFunctionalGroupsSequence = per_frame
    return whole


def save(folder, datasets):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{index:04}.dcm" for index in range(len(datasets))]
    for path, dataset in zip(paths, datasets, strict=True):
        dataset.save_as(path, enforce_file_format=True)
    return paths


def write_series(folder, volume, *, multiframe=False, **tags):
    datasets = slices(volume, **tags)
    return save(folder, [enhanced(datasets)] if multiframe else datasets)


def write_study(folder, volumes, **tags):
    """One series for each key of `volumes`: a sequence such as "t1c", or else a series description."""
    common = {"StudyInstanceUID": generate_uid(), "FrameOfReferenceUID": generate_uid()}
    for number, (name, volume) in enumerate(volumes.items(), start=1):
        own = {"description": DESCRIPTIONS.get(name, name), "SeriesNumber": number}
        write_series(Path(folder) / f"series{number}", volume, **common | own | tags)
    return Path(folder)


def zip_folder(folder, path):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(Path(folder).rglob("*")):
            archive.write(file, file.relative_to(folder))
    return Path(path)
