"""Excel workbooks."""

import re
from collections.abc import Collection
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from antehoc.errors import InputError, counted, listed
from antehoc.inputs.tables.header import OPENING_ROWS, build_table, find_header
from antehoc.inputs.tables.limits import MAX_COLUMNS, Archive, check_shape
from antehoc.inputs.tables.values import Footer, TypedTable, is_value

# The column and row of a place with a value. One that is only formatted closes at once, as <c r="A1"/>.
_FILLED = re.compile(rb"""c\s[^<>]{0,80}?\br=["']([A-Z]{1,3})(\d{1,9})[^<>]{0,200}(?<!/)>(?!</)""")
_FORMULA = re.compile(rb'<c r="(\w+)"[^<>]{0,80}><f[^<>]{0,80}>[^<]*</f><v>([^<]*)</v>')
_MAX_SPARSITY = 20  # a worksheet's area ÷ its values …
_FREE_AREA = 2_000_000  # … for any that is larger than this


def read_workbook(path: Path, ids: Collection[str]) -> TypedTable:
    """The one worksheet that holds a table. Several with the same columns are told apart by "sheet"."""
    with Archive(path) as archive:
        _check_sheets(path, archive)
    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            grids = {name: _grid(book.get_sheet_by_name(name, load_merged_cells=False)) for name in shown}
    except BaseException as error:
        # A panic in the library has a class that cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        cause = str(error).splitlines()[0]
        raise InputError(f"{path}: not a readable workbook ({cause}); save it again, or as CSV") from None
    filled = {name: grid for name, grid in grids.items() if grid.height > 1}
    scored = {name: grid for name, grid in filled.items() if grid.width > 1 and _has_values(grid)}
    sheets = {name: _table(path, grid, ids) for name, grid in (scored or filled).items()}
    if not sheets:
        raise InputError(f"{path}: there is no table in it")
    first, *others = sheets.values()
    if not others:
        return first
    if any((s.frame.columns, s.percents) != (first.frame.columns, first.percents) for s in others):
        raise InputError(
            f"{path}: the sheets {listed(sheets)} hold different tables; save the one you mean by itself"
        )
    labels = tuple(label for sheet in sheets.values() if sheet.footer for label in sheet.footer.labels)
    wholes = {name: sheet.footer.whole if sheet.footer else sheet for name, sheet in sheets.items()}
    return replace(_stacked(sheets), footer=Footer(labels, _stacked(wholes)) if labels else None)


def _stacked(sheets: dict[str, TypedTable]) -> TypedTable:
    frames = [sheet.frame.with_columns(sheet=pl.lit(name)) for name, sheet in sheets.items()]
    return TypedTable(pl.concat(frames, how="vertical_relaxed"), next(iter(sheets.values())).percents)


def _check_sheets(path: Path, archive: Archive) -> None:
    is_stale = "xl/workbook.xml" in archive.names and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
    for sheet in (archive.read(name) for name in archive.names if name.endswith(".xml")):
        _check_extent(path, sheet)
        # XlsxWriter, and so pandas, saves 0 for every formula and asks whoever opens it to compute them.
        if is_stale and (formulas := _FORMULA.findall(sheet)) and all(value == b"0" for _, value in formulas):
            raise InputError(
                f"{path}: its formulas, as in {formulas[0][0].decode()}, were never computed; "
                "open it in Excel and save it, or write values in their place"
            )


def _check_extent(path: Path, sheet: bytes) -> None:
    """A worksheet is loaded as a full rectangle, so one far-off value could take all memory."""
    if not (places := _FILLED.findall(sheet)):
        return
    rows = max(int(row) for _, row in places)
    letters = max({letters for letters, _ in places}, key=_column_number)
    columns = _column_number(letters)
    if rows * columns > max(_FREE_AREA, _MAX_SPARSITY * len(places)) or len(places) < columns > MAX_COLUMNS:
        raise InputError(
            f"{path}: a worksheet has only {counted(len(places), 'value')}, yet reaches row {rows:,} and "
            f"column {letters.decode()}; delete what lies outside the table (Ctrl+End goes there)"
        )
    check_shape(path, rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _grid(sheet: CalamineSheet) -> pl.DataFrame:
    """Every field as text, as a CSV export would have it. An empty one is null."""
    columns = enumerate(zip(*sheet.to_python(preserve_errors=True), strict=True))
    return pl.DataFrame([pl.Series(str(at), list(map(_text, column)), pl.String) for at, column in columns])


def _text(field: object) -> str | None:
    """A field in full, with every digit of a number.

    >>> _text(3.0), _text(0.1 + 0.2), _text(True), _text(date(2024, 3, 1)), _text("")
    ('3', '0.30000000000000004', 'true', '2024-03-01 00:00:00', None)
    """
    if isinstance(field, float):
        return f"{field:.0f}" if field.is_integer() else repr(field)
    if isinstance(field, str):
        return field or None
    if isinstance(field, CellError):
        return field.value
    if type(field) is date:
        return str(datetime.combine(field, time()))
    return str(field).lower()


def _opening(grid: pl.DataFrame) -> list[tuple[str, ...]]:
    return grid.head(OPENING_ROWS).fill_null("").rows()


def _has_values(grid: pl.DataFrame) -> bool:
    return any(is_value(field) for row in _opening(grid) for field in row)


def _table(path: Path, grid: pl.DataFrame, ids: Collection[str]) -> TypedTable:
    opening = _opening(grid)
    header = find_header(path, opening)
    return build_table(path, opening[header], grid.slice(header + 1), ids)
