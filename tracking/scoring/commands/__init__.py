"""What `lit train progression` and `lit evaluate criteria` do."""

from argparse import ArgumentParser
from pathlib import Path


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="visits as `lit score` reads them, with a reader's RANO rating")
    parser.add_argument("--rating", default="expert_rano", help="the column of CR, PR, SD or PD (default: %(default)s)")
