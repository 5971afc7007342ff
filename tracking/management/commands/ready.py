from typing import Any

from inference.errors import LitError
from tracking.management.base import LitCommand
from tracking.operations.health import readiness


class Command(LitCommand):
    help = "Check that the database, the broker and the storage can be used, as /readyz does."

    def handle(self, *args: Any, **options: Any) -> None:
        if failed := [name for name, passed in readiness().items() if not passed]:
            raise LitError(f"Not ready: {', '.join(failed)}.")
        self.stdout.write("Ready.")
