"""One table file, as people really save it, in; a typed frame or a named cause out."""

from antehoc.inputs.tables.documents import read_json, read_json_lines
from antehoc.inputs.tables.formats import is_table_file, load_table, read_sheet
from antehoc.inputs.tables.names import find_column, respell
from antehoc.inputs.tables.values import TypedTable, why_not_numbers

__all__ = [
    "TypedTable",
    "find_column",
    "is_table_file",
    "load_table",
    "read_json",
    "read_json_lines",
    "read_sheet",
    "respell",
    "why_not_numbers",
]
