"""Real public data, which lives outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("LIT_SAMPLE_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def sample(relative):
    """The path of a sample file or folder. Skips the calling test where it is absent."""
    path = ROOT / relative
    if not path.exists():
        pytest.skip(f"{relative} is not under LIT_SAMPLE_DATA")
    return path
