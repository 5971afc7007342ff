"""The `lit` command."""

import os
import sys
from importlib import import_module

# These need no settings, database or data folder, so they skip Django's start-up.
OFFLINE_COMMANDS = {"segment", "convert", "score", "predict_survival", "train", "evaluate"}


def main() -> None:
    argv = ["lit", *sys.argv[1:]]
    if len(argv) > 1 and argv[1] in OFFLINE_COMMANDS:
        import_module(f"tracking.management.commands.{argv[1]}").Command().run_from_argv(argv)
        return
    from django.core.management import execute_from_command_line

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lit.settings")
    execute_from_command_line(argv)
