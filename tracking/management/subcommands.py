"""A command made of subcommands, each a module with HELP, add_arguments(parser) and run(options)."""

from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from tracking.management.base import LitCommand


class CommandGroup(LitCommand):
    modules: dict[str, str]

    def add_arguments(self, parser: ArgumentParser) -> None:
        subparsers = parser.add_subparsers(dest="subcommand", required=True)
        for name, path in self.modules.items():
            module = import_module(path)
            module.add_arguments(subparsers.add_parser(name, help=module.HELP, description=module.HELP))

    def handle(self, *args: Any, **options: Any) -> None:
        import_module(self.modules[options["subcommand"]]).run(options)
