"""What an imported region can stand for, and the words in which the page, the API and the command ask."""

from inference.labels import STRUCTURE_NAMES

FIELD = "field"
ROLES = STRUCTURE_NAMES | {
    "gtv1": "GTV1: the whole lesion",
    "gtv2": "GTV2: enhancement, necrosis and cavity",
    FIELD: "Radiation field",
}
FILE_HELP = "RTSTRUCT, DICOM SEG, RTDOSE or a NIfTI mask."
REGISTRATION_HELP = "The DICOM registration (REG) of this scan to the planning CT, for a file that belongs to that CT."
ALIGNED_HELP = "The file has this scan's coordinates, although its frame of reference does not say so."
PRESCRIPTION_HELP = "For an RTDOSE. The field is its 80% isodose; if empty, that of the highest dose."
MAX_PRESCRIPTION_GY = 200
