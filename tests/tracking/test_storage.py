import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from tests.factories import phantom
from tracking import storage


def test_a_visit_gives_back_its_scans(visit):
    scans = phantom()[0]
    for sequence, loaded in storage.load_scans(visit).items():
        assert loaded.same_grid(scans[sequence])
        assert np.array_equal(loaded.array, scans[sequence].array)
    assert [storage.checksum(one.file) for one in visit.series.all()] == [one.sha256 for one in visit.series.all()]


def test_a_write_that_breaks_off_leaves_the_old_file_whole():
    class BreaksOff(ContentFile):
        def chunks(self, chunk_size=None):
            yield b"half"
            raise OSError("No space left on device")

    storage.save_bytes(b"whole", "a/file")
    with pytest.raises(OSError, match="No space"):
        default_storage.save("a/file", BreaksOff(b""))
    assert list(storage.walk()) == ["a/file"]
    assert default_storage.open("a/file").read() == b"whole"
