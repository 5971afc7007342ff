"""A table of visits that a reader has rated, for fitting the tree and for measuring agreement. No Django."""

from argparse import ArgumentParser
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tracking.criteria.history import History
from tracking.criteria.setting import situate
from tracking.criteria.tree import describe
from tracking.criteria.tree_fitting import Example
from tracking.scoring.table import by_patient, open_visits

RATINGS = {"cr": "CR", "pr": "PR", "sd": "SD", "pd": "PD", "baseline": None, "post_op": None, "pre_op": None}


class RatedPatient(NamedTuple):
    patient: Hashable
    history: History
    # The reader's RANO category, by the scan's key.
    ratings: Mapping[int, str]


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="visits as `lit score` reads them, with a reader's RANO rating")
    parser.add_argument("--rating", default="expert_rano", help="the column of CR, PR, SD or PD (default: %(default)s)")


def read_rated(path: Path, column: str) -> list[RatedPatient]:
    with open_visits(path, also=(column,)) as table:
        ratings = {row.line: rating for row in table if (rating := row.choice(column, RATINGS))}
        return [RatedPatient(code, rows.history(), ratings) for code, rows in by_patient(table)]


def examples(patients: Iterable[RatedPatient]) -> Iterator[Example]:
    """The rated follow-up scans. A rating is only ever the answer: the features never see it."""
    for patient, history, ratings in patients:
        settings = list(situate(history))
        for setting, features in zip(settings, describe(settings), strict=True):
            if features and setting.scan.key in ratings:
                yield Example(patient, features, ratings[setting.scan.key] == "PD")
