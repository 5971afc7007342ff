"""What every LIT command shares: a domain error is one sentence on standard error and a non-zero exit status."""

import os
import sys
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from inference.errors import LitError


class LitCommand(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except BrokenPipeError:
            # The reader has all it wants, as with `| head`. Python would complain again when it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise SystemExit(1) from None
        except (LitError, OSError) as error:
            raise CommandError(str(error)) from error
