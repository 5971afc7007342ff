"""The two dates of the multiple sclerosis sample, and its publisher's transforms as RAS matrices."""

import numpy as np

from inference.formats.dicom import LPS_TO_RAS
from inference.formats.nifti import read_nifti
from inference.pyramid import build_pyramid
from tests.sample_data import sample

FOLDER = "heads/ms-patient01"


def ms_scan(study, sequence):
    return read_nifti(sample(f"{FOLDER}/study{study}_{sequence}.nii.gz"))


def read_itk(name):
    lines = sample(f"{FOLDER}/{name}.txt").read_text().splitlines()
    parameters, center = (np.array(line.split()[1:], float) for line in lines[3:5])
    matrix = np.eye(4)
    matrix[:3, :3] = parameters[:9].reshape(3, 3)
    matrix[:3, 3] = parameters[9:] + center - matrix[:3, :3] @ center
    return LPS_TO_RAS @ matrix @ LPS_TO_RAS


def flair_to_later_flair():
    return read_itk("study2_FLAIR_to_common_space") @ np.linalg.inv(read_itk("study1_FLAIR_to_common_space"))


def flair_to_t1(study):
    return read_itk(f"study{study}_T1W_intrastudy_to_FLAIR")


def inner_points(flair):
    """Points of the brain, which on these FLAIR scans is the only thing that stays bright when blurred."""
    level = build_pyramid(flair).coarse
    points = level.head_points(5000)
    return points[level.read(points)[0] > 0.65]
