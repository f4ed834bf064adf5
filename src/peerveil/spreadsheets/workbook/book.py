"""Where every format's reader puts its cells: picks the sheets, and keeps them within the limits."""

from peerveil.errors import InputError
from peerveil.spreadsheets import limits
from peerveil.spreadsheets.sheet import Cell, Sheet, key, letters, listed, quoted


class Book:
    def __init__(self, file: str, wanted: str | None) -> None:
        self.file = file
        self._wanted = wanted
        self._names: list[str] = []
        self._grids: list[Grid] = []
        self.cells = self._size = 0

    def add(self, name: str, visible: bool) -> Grid | None:
        """The grid to fill, if this sheet is to be read."""
        self._names.append(name)
        limits.check(self.file, len(self._names), limits.MAX_PARTS, "sheets")
        if not (visible if self._wanted is None else key(name) == key(self._wanted)):
            return None
        self._grids.append(Grid(self, Sheet(self.file, [], name)))
        return self._grids[-1]

    def spend(self, size: int) -> None:
        """Count bytes that the file holds once and uses many times, such as one text in many cells."""
        self._size += size
        limits.check(self.file, self._size, limits.MAX_BYTES, "bytes when unpacked")

    def sheets(self) -> list[Sheet]:
        if self._wanted is not None and not self._grids:
            raise InputError(
                f"{self.file} has no sheet {quoted(self._wanted)}. Give --sheet one of {listed(self._names)}."
            )
        sheets = [grid.finish() for grid in self._grids]
        return [sheet for sheet in sheets if sheet.name == self._wanted] or sheets

    def locked(self) -> InputError:
        return InputError(f"{self.file} has a password. Open it, and save a copy without one.")


class Grid:
    def __init__(self, book: Book, sheet: Sheet) -> None:
        self._book, self.sheet = book, sheet
        self._height = self._width = 0
        self._merged: list[tuple[int, int, int, int]] = []

    def reserve(self, height: int, width: int) -> None:
        """Count the rectangle up to a filled cell, before any memory is spent on it."""
        if height <= self._height and width <= self._width:
            return
        height, width = max(height, self._height), max(width, self._width)
        self._book.cells += height * width - self._height * self._width
        self._height, self._width = height, width
        if height > limits.MAX_ROWS or width > limits.MAX_COLUMNS or self._book.cells > limits.MAX_CELLS:
            source = self.sheet.source
            way_out = (
                f"Its cells reach to row {height:,} and column {letters(width - 1)}. Delete what lies "
                "outside the table, or name the table's sheet with --sheet."
            )
            limits.check(source, height, limits.MAX_ROWS, "rows", way_out)
            limits.check(source, width, limits.MAX_COLUMNS, "columns", way_out)
            limits.check(source, self._book.cells, limits.MAX_CELLS, "cells", way_out)

    def put(self, row: int, column: int, cell: Cell, height: int = 1, width: int = 1) -> None:
        if cell == "":
            return
        self.reserve(row + height, column + width)
        if isinstance(cell, str):
            self._book.spend(len(cell) * height * width)
        rows = self.sheet.rows
        while len(rows) < row + height:
            rows.append([])
        for cells in rows[row : row + height]:
            cells += [""] * (column - len(cells))
            cells[column : column + width] = [cell] * width

    def hide(self, first: int, last: int) -> None:
        columns = range(first, min(last + 1, limits.MAX_COLUMNS))
        self._book.spend(64 * len(columns))
        self.sheet.hidden_columns.update(columns)

    def merge(self, top: int, bottom: int, left: int, right: int) -> None:
        if bottom >= top and right >= left and (bottom, right) != (top, left):
            self._merged.append((top, bottom, left, right))
            limits.check(self.sheet.source, len(self._merged), limits.MAX_ELEMENTS, "merged ranges")

    def finish(self) -> Sheet:
        rows = self.sheet.rows
        width = max(map(len, rows), default=0)
        for cells in rows:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
        ranges = [
            (top, left, min(bottom + 1, len(rows)) - top, min(right + 1, width) - left)
            for top, bottom, left, right in self._merged
            if 0 <= top < len(rows) and left < width
        ]
        covered = sum(down * across for _, _, down, across in ranges)
        limits.check(self.sheet.source, covered, limits.MAX_CELLS, "merged cells")
        for top, left, down, across in ranges:
            # Nobody sees what a range covers. A label belongs to each row; a number would count twice.
            first = rows[top][left]
            for cells in rows[top : top + down]:
                cells[left : left + across] = [""] * across
            self.put(top, left, first, down if isinstance(first, str) else 1)
        return self.sheet
