from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from inference.errors import LitError
from tracking.management.base import LitCommand
from tracking.operations.backup import back_up


class Command(LitCommand):
    help = "Write the database, the files, waiting uploads and the keys to one file. LIT may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip to make; it must not exist")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        manifest = back_up(file)
        self.stdout.write(f"Wrote {manifest.contents} to {file}.")
        if manifest.unsound:
            raise LitError(
                f"The backup holds all else, but {len(manifest.unsound)} stored files are missing or damaged: "
                "`lit verify` names them."
            )
