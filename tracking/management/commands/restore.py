from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from tracking.management.base import LitCommand
from tracking.operations.restore import restore


class Command(LitCommand):
    help = "Fill an empty site from a backup, whichever database and file store either of them uses."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file made by `lit backup`")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = restore(file)
        self.stdout.write(f"Restored {manifest.contents}, as of {manifest.created}.")
        if manifest.unsound:
            self.stderr.write(f"{len(manifest.unsound)} files were already missing or damaged: run `lit verify`.")
