from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inference.errors import LitError
from tracking.management.base import LitCommand


class Command(LitCommand):
    help = "Convert DICOM to NIfTI, one file a series."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dicom", type=Path, help="a folder, an archive or a multi-frame file")
        parser.add_argument("--out", type=Path, required=True, help="the folder to write to")

    def handle(self, *args: Any, dicom: Path, out: Path, **options: Any) -> None:
        from inference.formats.convert import convert

        failures = []
        for outcome in convert(dicom, out):
            if isinstance(outcome, LitError):
                failures.append(str(outcome))
            else:
                self.stdout.write(str(outcome))
        if failures:
            raise LitError("\n".join(failures))
