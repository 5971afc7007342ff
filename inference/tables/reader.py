"""Find a table's header among whatever stands above it, and stream its rows."""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO

from inference.errors import LitError
from inference.tables.row import Row
from inference.tables.sources import Source, sources_in
from inference.tables.spelling import keyword, read_date, read_number

HEADER_WITHIN_LINES = 50

Aliases = Mapping[str, Collection[str]]


class Table:
    """Columns are asked for by keyword (`enhancing_ml`). It can be iterated more than once."""

    def __init__(self, source: Source, *, header_line: int, header: list[str], aliases: Aliases) -> None:
        self.source = source
        self.header_line = header_line
        self.header = [name.strip() for name in header]
        while not self.header[-1]:
            self.header.pop()
        self._columns = _columns(self.header, aliases)
        self._found: dict[str | int, int | None] = {}

    def has(self, column: str) -> bool:
        return keyword(column) in self._columns

    def index(self, column: str | int) -> int | None:
        """A column is named, or counted from 0. A name that the header has twice cannot be read."""
        if column not in self._found:
            places = [column] if isinstance(column, int) else self._columns.get(keyword(column), [])
            if len(places) > 1:
                raise LitError(f"Line {self.header_line}: the header has {column} twice, so remove or rename one.")
            self._found[column] = places[0] if places else None
        return self._found[column]

    def __iter__(self) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in self.source.lines():
            if line <= self.header_line or not "".join(cells).strip():
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise LitError(
                        f"Line {line} has {len(cells)} values under a header of {width}: "
                        "name every column, and put quotation marks around a value that holds the separator."
                    )
                cells = cells[:width] + [""] * (width - len(cells))
            yield Row(self, line, cells)

    @cached_property
    def date_orders(self) -> set[str]:
        """The orders that some date in the table can only be read in: 31/01/2024 shows that days come first."""
        orders: set[str] = set()
        for row in self:
            for cell in row.cells:
                if 8 <= len(cell) <= 40 and len(readings := read_date(cell.strip())) == 1:
                    orders.update(readings)
        return orders

    @cached_property
    def decimal_marks(self) -> list[set[str]]:
        """For each column, the decimal marks that some number in it can only be read with, as 12,5 can."""
        marks: list[set[str]] = [set() for _ in self.header]
        for row in self:
            for seen, cell in zip(marks, row.cells, strict=True):
                unseen = ("," in cell and "," not in seen) or ("." in cell and "." not in seen)
                if unseen and len(readings := read_number(cell.strip())) == 1:
                    seen.update(readings)
        return marks


def _columns(header: list[str], aliases: Aliases) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        columns.setdefault(keyword(name), []).append(index)
    for name, others in aliases.items():
        if name not in columns and (places := [index for other in others for index in columns.get(other, [])]):
            columns[name] = places
    return columns


def _find_table(path: Path, required: Collection[str], aliases: Aliases) -> Table:
    """The first line with every required name. With none required, the first of the fullest lines."""
    wanted = {keyword(name): name for name in required}
    best: tuple[int, Source, int, list[str]] | None = None
    for source in sources_in(path):
        for line, cells in islice(source.lines(strict=False), HEADER_WITHIN_LINES):
            filled = sum(bool(cell.strip()) for cell in cells)
            fit = len(wanted.keys() & _columns(cells, aliases).keys()) if wanted else filled
            if filled and (best is None or fit > best[0]):
                best = (fit, source, line, cells)
            if wanted and fit == len(wanted):
                return Table(source, header_line=line, header=cells, aliases=aliases)
    if best is None:
        raise LitError("The table is empty.")
    table = Table(best[1], header_line=best[2], header=best[3], aliases=aliases)
    if absent := [name for name in required if not table.has(name)]:
        raise LitError(f"The table has no column named {' or '.join(absent)}: it needs {', '.join(required)}.")
    return table


@contextmanager
def open_table(
    file: Path | str | IO[bytes], *, required: Collection[str] = (), aliases: Aliases | None = None
) -> Iterator[Table]:
    """A CSV or .xlsx table. `aliases` gives other keywords under which a column is taken if its own is absent."""
    if isinstance(file, str | Path):
        path = Path(file)
        if not path.exists() or path.is_dir():
            raise LitError(f"There is no file {path}.")
        if path.is_file():
            yield _find_table(path, required, aliases or {})
        else:
            with path.open("rb") as pipe, open_table(pipe, required=required, aliases=aliases) as table:
                yield table
        return
    # An ambiguous date or number is settled by a second pass, which a stream would not allow.
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield _find_table(Path(copy.name), required, aliases or {})
