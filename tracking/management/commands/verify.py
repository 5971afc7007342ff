from argparse import ArgumentParser
from typing import Any

from inference.errors import LitError
from tracking.management.base import LitCommand
from tracking.operations.backup import require_site
from tracking.operations.verify import remove_orphans, verify


class Command(LitCommand):
    help = "Check every stored file against its checksum, and find files that no record names."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--remove-orphans", action="store_true", help="delete those older than two hours")

    def handle(self, *args: Any, **options: Any) -> None:
        require_site()
        found = verify()
        removed = set(remove_orphans(found.orphans) if options["remove_orphans"] else [])
        orphans = [name for name in found.orphans if name not in removed]
        groups = {"missing": found.missing, "damaged": found.damaged, "orphan": orphans, "removed": sorted(removed)}
        for state, names in groups.items():
            for name in names:
                self.stdout.write(f"{state}\t{name}")
        if found.missing or found.damaged or orphans:
            raise LitError(
                f"Files missing: {len(found.missing)}, damaged: {len(found.damaged)}, orphaned: {len(orphans)}."
            )
        self.stdout.write(f"All {found.checked} files are sound.")
