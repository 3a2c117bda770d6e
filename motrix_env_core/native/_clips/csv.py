"""Splits a text file, as spreadsheets and scripts save it, into its heading and its cells."""

import array
import collections
import csv
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
import webencodings

from .._types import Array
from .clip import ClipError

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_DELIMITERS = ";\t|, "
_SAMPLED_ROWS = 9
_TEXT_LINE = re.compile(r"\r\n|\r|\n")


def count_lines(path: str) -> int:
    """Count a text file's line ends without holding it in memory, to judge its size before it is read."""
    feeds = returns = 0
    with open(path, "rb") as file:
        while chunk := file.read(2**22):
            feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
    return max(feeds, returns)


class Table:
    """A text file of numbers in `width` columns, with any common delimiter.

    `heading` is the lines above the numbers. `labels` joins, for each column, those that have a cell for it.
    """

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            # numbers are ASCII, so a title in another encoding does no harm
            text, _ = webencodings.decode(file.read(), "utf-8")
        if "\0" in text:
            raise ClipError("expected text, got binary data; export the sheet as CSV")
        lines = _TEXT_LINE.split(text.replace("\N{MINUS SIGN}", "-").rstrip("\x1a"))
        self._delimiter = _delimiter(lines)
        self._line_numbers, self._lines = _records(lines, self._delimiter)
        self._first = next((i for i, line in enumerate(self._lines) if _is_data(self._cells(line))), len(self._lines))
        if self._first == len(self._lines):
            raise ClipError("expected at least two frames, got 0")
        self.heading = [line for line in self._lines[: self._first] if line.strip(_DELIMITERS)]
        self._span = self._columns_in_use()
        self.width = self._span.stop - self._span.start
        self.unlabelled: list[str] = []
        """The lines of the heading that have no cell for each column."""
        rows = []
        for line in self.heading:
            if cells := self._label_cells(line):
                rows.append(cells)
            else:
                self.unlabelled.append(line)
        self.labels = [" ".join(cells).strip() for cells in zip(*rows, strict=True)]

    def _columns_in_use(self) -> slice:
        """Those that the first rows fill, and any more that a header names, such as one for notes."""
        rows = [cells for line in self._lines[self._first :][:_SAMPLED_ROWS] if _is_data(cells := self._cells(line))]
        start, stop = collections.Counter(map(_filled_span, rows)).most_common(1)[0][0]
        for line in self.heading:
            names = self._cells(_without_comment_mark(line))
            if sum(map(bool, names)) > (stop - start) // 2 and _filled_span(names)[1] <= len(rows[0]):
                start, stop = min(start, _filled_span(names)[0]), max(stop, _filled_span(names)[1])
        return slice(start, stop)

    def _cells(self, line: str, delimiter: str | None = None) -> list[str]:
        return _cells(line, delimiter or self._delimiter)

    def _label_cells(self, line: str) -> list[str] | None:
        """Scripts put a comment mark before the names, and may part them otherwise than the numbers."""
        line = _without_comment_mark(line)
        own = self._cells(line)
        if len(own) >= self._span.stop and not any(own[self._span.stop :]) and sum(map(bool, own)) > self.width // 2:
            return own[self._span]
        for cells in (self._cells(line, delimiter) for delimiter in _DELIMITERS):
            if len(cells) == self.width and sum(map(bool, cells)) > self.width // 2:
                return cells
        return None

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for number, line in zip(self._line_numbers[self._first :], self._lines[self._first :], strict=True):
            cells = self._cells(line)
            # a comment, but not a spreadsheet's #REF! in the first cell of a row of data
            if not any(cells) or (cells[0].startswith("#") and len(cells) < self._span.stop):
                continue
            if len(cells) < self._span.stop:
                raise ClipError(f"line {number}: expected {self.width} columns, got {len(cells)}")
            if any(cells[self._span.stop :]) or any(cells[: self._span.start]):
                raise ClipError(f"line {number}: expected {self.width} columns, got more")
            yield number, cells[self._span]

    def has_numbers(self, column: int) -> bool:
        """Whether any cell of the column is a number."""
        return any(_NUMBER.fullmatch(cells[column]) for _, cells in self._rows())

    def line_of(self, row: int) -> int:
        """The line of the file, counted from 1, on which a row of data starts."""
        return next(itertools.islice(self._rows(), row, None))[0]

    def numbers(self, columns: Sequence[int]) -> Array:
        """(rows, len(columns)) float64. A cell that is not a number is a ClipError that names its line."""
        values = array.array("d")
        for number, cells in self._rows():
            for column in columns:
                if not _NUMBER.fullmatch(cells[column]):
                    raise ClipError(
                        f"line {number}, column {column + 1}: expected a number, got {cells[column][:30]!r}"
                    )
                values.append(float(cells[column].replace(",", ".")))
        return np.frombuffer(values).reshape(-1, len(columns))


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        row = next(csv.reader([line.strip() if delimiter == " " else line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise ClipError(f"not a table: {error}") from None
    return [cell.strip() for cell in row]


def _records(lines: list[str], delimiter: str) -> tuple[list[int], list[str]]:
    """The number of each row's first line, and its text. A quoted cell may have line breaks, which become spaces."""
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    numbers, records, start = [], [], 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                quoted = [part for cell in cells for part in cell.split("\n")[1:]]
                if any(_is_data(_cells(part, delimiter)) for part in quoted):
                    raise ClipError(f"line {start + 1}: a quote is not closed, and would hide the rows after it")
            numbers.append(start + 1)
            records.append(" ".join(lines[start : reader.line_num]))
            start = reader.line_num
    except csv.Error as error:
        raise ClipError(f"line {start + 1}: not a table, or a quote is not closed ({error})") from None
    return numbers, records


def _filled_span(cells: list[str]) -> tuple[int, int]:
    filled = [index for index, cell in enumerate(cells) if cell]
    return filled[0], filled[-1] + 1


def _without_comment_mark(line: str) -> str:
    return re.sub(r"^(#+|%|//) *", "", line)


def _delimiter(lines: list[str]) -> str:
    """The mark that parts the most numbers, in the rows near the top that have the most digits.

    A note may hold any mark, and where semicolons or tabs part the cells, commas are decimal marks.
    """
    sample = sorted(lines[:200], key=lambda line: sum(map(str.isdigit, line)))[-_SAMPLED_ROWS:]

    def numbers(mark: str) -> int:
        return sum(bool(_NUMBER.fullmatch(cell.strip().strip('"'))) for line in sample for cell in line.split(mark))

    return max(_DELIMITERS, key=numbers)


def _is_data(cells: list[str]) -> bool:
    """A damaged first row must not pass for a heading, nor the 0, 1, 2 ... that pandas writes for a row of data."""
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if _NUMBER.fullmatch(cell)]
    is_numbering = sorted(filled) == sorted(map(str, range(len(filled))))
    return len(numbers) >= 7 and not is_numbering and not (filled[0] in ("#", "%") or re.match(r"#\s", filled[0]))
