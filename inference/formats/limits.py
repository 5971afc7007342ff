"""The most that LIT reads. Each limit lies well above a real study and is checked before memory or disk is spent."""

import math
from collections.abc import Iterable

from inference.errors import LitError

GIB = 1024**3
MAX_UPLOAD_BYTES = 8 * GIB
MAX_UNPACKED_BYTES = 16 * GIB
MAX_INFLATED_BYTES = GIB // 2
MAX_FILES = 100_000
MAX_ZIP_INDEX_BYTES = 400 * MAX_FILES
MAX_ARCHIVE_DEPTH = 3
# Twice a head at 0.4 mm.
MAX_VOXELS = 400_000_000

TOO_MANY_FILES = f"There are more files than the limit of {MAX_FILES:,}."


def in_gib(size: int) -> str:
    return f"{size / GIB:g} GiB"


def check_voxel_count(shape: Iterable[int]) -> None:
    voxels = math.prod(int(size) for size in shape)
    if voxels > MAX_VOXELS:
        raise LitError(f"The scan has {voxels:,} voxels, and the limit is {MAX_VOXELS:,}.")
