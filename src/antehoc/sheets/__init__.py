"""One table file, as people really save it, in; a typed frame or a named cause out."""

from antehoc.sheets.cells import Sheet, why_not_numbers
from antehoc.sheets.documents import read_json, read_json_lines
from antehoc.sheets.formats import is_sheet, load_sheet, read_sheet
from antehoc.sheets.names import find_column, respell

__all__ = [
    "Sheet",
    "find_column",
    "is_sheet",
    "load_sheet",
    "read_json",
    "read_json_lines",
    "read_sheet",
    "respell",
    "why_not_numbers",
]
