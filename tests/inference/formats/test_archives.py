import io
import tarfile
import zipfile

import pytest

from inference.errors import LitError
from inference.formats import limits
from inference.formats.archives import opened


def zipped(entries):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return data.getvalue()


def contents(tmp_path, data, name="a.zip"):
    (tmp_path / name).write_bytes(data)
    (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
    with opened(tmp_path / name, scratch=scratch) as listing:
        assert all(path.resolve().is_relative_to(scratch) for path in listing.values())
        found = {str(name): path.read_bytes() for name, path in listing.items()}
    assert sorted(path.name for path in tmp_path.rglob("*")) == [name, "scratch"]
    return found


def test_nested_archives_count_as_folders(tmp_path):
    data = zipped({"x/b.ZIP": zipped({"c": "1"}), "d": "2", "__MACOSX/._b.zip": "fork"})
    assert contents(tmp_path, data) == {"a.zip/d": b"2", "a.zip/x/b.ZIP/c": b"1"}


def test_no_entry_lands_outside_the_folder(tmp_path):
    data = zipped({"../../up": "1", f"{tmp_path}/absolute": "2", "..\\windows": "3", "n" * 999: "4"})
    assert sorted(contents(tmp_path, data).values()) == [b"1", b"2", b"3", b"4"]


def test_links_in_a_tar_are_passed_over(tmp_path):
    data, link = io.BytesIO(), tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "a.tgz")
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("../file"))
    assert contents(tmp_path, data.getvalue(), "a.tgz") == {"a.tgz/file": b""}


@pytest.mark.parametrize("data", [b"", b"text", zipped({"a": bytes(999)})[:-30]], ids=["empty", "text", "cut"])
def test_a_corrupt_archive_is_refused(tmp_path, data):
    with pytest.raises(LitError, match="corrupt or cut short"):
        contents(tmp_path, data)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_FILES", 5, "more files than the limit"),
        ("MAX_ZIP_INDEX_BYTES", 100, "more files than the limit"),
        ("MAX_UNPACKED_BYTES", 9000, "unpacks to more than the limit"),
    ],
)
def test_limits_are_checked_before_anything_is_unpacked(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(limits, limit, value)
    data = zipped({str(number): bytes(1000) for number in range(10)})
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(LitError, match=cause):
        contents(tmp_path, data)


def test_endless_nesting_is_refused(tmp_path):
    data = b""
    for _ in range(5):
        data = zipped({"a.zip": data})
    with pytest.raises(LitError, match="nested"):
        contents(tmp_path, data)
