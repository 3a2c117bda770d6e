"""Reads a table of numbers as spreadsheets and Windows save it."""

import array
import codecs
import csv
import re
from pathlib import Path

import numpy as np

from ._clip import Array, ClipError
from ._npz import check_size

_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)


def read_table(path: Path, columns: int) -> tuple[Array, list[str]]:
    """The numbers, (rows, columns), and the header's cells if there is one of that width."""
    check_size(path.stat().st_size)
    lines = _decode(path.read_bytes()).splitlines()
    values = array.array("d")
    header: list[str] = []
    reader = csv.reader(lines, delimiter=_delimiter(lines), skipinitialspace=True)
    try:
        for cells in reader:
            cells = _trimmed(cells)
            # a comment, but not a spreadsheet's #REF! in the first cell of a row of data
            if not cells or (cells[0].startswith("#") and len(cells) != columns):
                continue
            numeric = [bool(_NUMBER.fullmatch(cell)) for cell in cells]
            if not values and _is_heading(cells, numeric, columns):
                header = cells if len(cells) == columns else header
                continue
            if len(cells) != columns:
                raise ClipError(
                    f"line {reader.line_num}: expected {columns} columns (base position, base quaternion and "
                    f"the model's {columns - 7} joints), got {len(cells)}"
                )
            if not all(numeric):
                column = numeric.index(False)
                raise ClipError(
                    f"line {reader.line_num}, column {column + 1}: expected a number, got {cells[column][:30]!r}"
                )
            values.extend(float(cell.replace(",", ".")) for cell in cells)
    except csv.Error as error:
        raise ClipError(f"line {reader.line_num}: {error}") from None
    with np.errstate(over="ignore"):
        return np.array(values, np.float32).reshape(-1, columns), header


def named_joints(header: list[str], joint_names: tuple[str, ...]) -> list[str] | None:
    """The model's name for each joint column, or None if the header only numbers them."""
    if len({re.sub(r"\d", "", cell) for cell in header}) <= 1:
        return None
    if set(header) == set(joint_names):
        return header
    by_stem = {_stem(name): name for name in joint_names}
    found = [by_stem.get(_stem(cell)) for cell in header]
    if set(found) != set(joint_names):
        missing = next(name for name in joint_names if name not in found)
        raise ClipError(
            f"its header names the joints, but no column is the model's {missing!r}: "
            'rename them, or give joint_order= (--joint-order), such as "model"'
        )
    return [str(name) for name in found]


def _stem(name: str) -> str:
    """`Left Knee (rad)` and `left_knee_dof` are `left_knee_joint`."""
    words = re.findall(r"[^\W_]+", name.lower())
    return "".join(word for word in words if word not in ("joint", "dof", "pos", "angle", "rad"))


def _decode(content: bytes) -> str:
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # numbers are ASCII, so a title in another encoding does no harm
    text = content.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise ClipError("expected text, got binary data; export the sheet as CSV")
    return text.replace("\N{MINUS SIGN}", "-").rstrip("\x1a")


def _delimiter(lines: list[str]) -> str:
    """Judged on the row with the most digits near the top, which is not a title."""
    sample = max(lines[:200], key=lambda line: sum(map(str.isdigit, line)), default="").strip()
    # where semicolons or tabs part the cells, commas are decimal marks
    return next((mark for mark in ";\t|," if mark in sample), " ")


def _trimmed(cells: list[str]) -> list[str]:
    """Without the spaces around cells, and the empty columns on either side of the table."""
    cells = [cell.strip() for cell in cells]
    filled = [index for index, cell in enumerate(cells) if cell]
    return cells[filled[0] : filled[-1] + 1] if filled else []


def _is_heading(cells: list[str], numeric: list[bool], columns: int) -> bool:
    if cells == [str(index) for index in range(len(cells))]:  # what pandas writes for unnamed columns
        return True
    # a damaged first row of data must not pass for a heading
    return not any(numeric) or (not numeric[0] and len(cells) < columns // 2)
