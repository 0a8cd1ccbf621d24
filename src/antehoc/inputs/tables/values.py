"""Turning columns of text into numbers and truth values, where only one reading is possible.

A column that is ambiguous, or has one field that is no number, stays text. It may never be used, so
the complaint (`why_not_numbers`) waits until someone asks for its numbers.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from antehoc.inputs.tables.names import literal_name, names_an_id, plain
from antehoc.metrics.words import TRUTHS

_BLANKS = ["", "-", "–", "—", "na", "n/a", "#n/a", "<na>", "null", "none"]
_GRADES = {
    **dict.fromkeys(("right", "correct", "pass", "passed", "success", "y", *"✓✔✅", "✔\ufe0f"), "1"),
    **dict.fromkeys(("wrong", "incorrect", "fail", "failed", "failure", "n", *"✗✘❌"), "0"),
}
_ASCII = dict(
    zip("−－．％０１２３４５６７８９", "--.%0123456789", strict=True)
)  # as East Asian keyboards type
_PROBE = 1000  # fields that show whether a long column is worth parsing


def _notation(decimal: str, group: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{group} '\u00a0\u202f][0-9]{{3}})+|[0-9]+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return rf"^[+-]?(?:(?:{digits})(?:e[+-]?[0-9]+)?|nan|inf|infinity)$"


_NOTATIONS = {".": _notation(".", ","), ",": _notation(",", ".")}  # by decimal mark
_ANY_NUMBER = "|".join(_NOTATIONS.values())
_EITHER_MARK = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # 1.234 and 1,234
_ID_DIGITS = r"^(?:0[0-9]+|[0-9]{19,})$"  # a number would lose its zeros or last digits


@dataclass(frozen=True)
class TypedTable:
    frame: pl.DataFrame
    percents: frozenset[str] = frozenset()
    """Columns that were written as `85%`, and now hold 0.85."""
    bare: bool = False
    """The file named no columns (`{id: score}`, or a list of scores), so the names are ours."""
    footer: "Footer | None" = None


@dataclass(frozen=True)
class Footer:
    """Closing rows that were set aside as totals, so that the user can still say that they are items."""

    labels: tuple[str, ...]
    whole: TypedTable
    """The table with them."""


def is_value(field: str) -> bool:
    """Whether a field holds a number or a truth value."""
    text = field.strip().lower().translate(str.maketrans(_ASCII)).removesuffix("%").rstrip()
    return text in TRUTHS or re.match(_ANY_NUMBER, text) is not None


def type_columns(frame: pl.DataFrame, ids: Collection[str] = (), *, semicolons: bool = False) -> TypedTable:
    """Type each text column. Those in `ids`, or named like ids, become whole numbers or stay text."""
    columns = [column.alias(literal_name(column.name)) for column in frame]
    id_names = {plain(name) for name in ids}
    texts = [column for column in columns if column.dtype == pl.String]
    labels = {c.name for c in texts if plain(c.name) in id_names or names_an_id(c.name)}
    measures = [column for column in texts if column.name not in labels and _holds_values(column)]
    mark = _decimal_mark(measures, semicolons)
    numbers = [_numbers(column, mark) for column in measures]
    percents = frozenset(
        text.name
        for text, typed in zip(measures, numbers, strict=True)
        if typed.dtype.is_float() and text.str.ends_with("%").any()
    )
    changed = {c.name: c for c in (*numbers, *(_ids(c, mark) for c in texts if c.name in labels))}
    return TypedTable(pl.DataFrame([changed.get(column.name, column) for column in columns]), percents)


def mostly_values(column: pl.Series) -> bool:
    """Whether a text column was meant to hold numbers."""
    fields = _tidied(_probe(column)).drop_nulls()
    return 2 * _readable(fields).sum() >= max(1, len(fields))


def holds_grades(column: pl.Series) -> bool:
    """Whether a text column mostly says right or wrong, in words that are not read as numbers."""
    fields = _tidied(_probe(column)).drop_nulls()
    if fields.n_unique() == 1:  # a system may pass every item
        return fields[0] in _GRADES
    return 2 * fields.is_in([*_GRADES, "c", "i"]).sum() > len(fields)


def as_grades(column: pl.Series) -> pl.Series | None:
    """A text column as ones and zeros, if it says nothing but right or wrong."""
    if column.dtype != pl.String or not column.count():
        return None
    fields = column.drop_nulls().unique()
    grades = _tidied(fields).replace(_GRADES | TRUTHS)
    if not grades.count() or not grades.is_in(["0", "1"]).all():
        return None
    return column.replace_strict(fields, grades.cast(pl.Int64), default=None)


def why_not_numbers(column: pl.Series) -> str:
    """The cause, and its fix, for which a column stayed text."""
    text = column.cast(pl.String)
    fields = _tidied(text)
    percent, graded = fields.str.ends_with("%"), fields.is_in(list(_GRADES))
    ambiguous = "could mean a fraction or thousands; save numbers with a decimal point and no grouping"
    faults = [
        (~_readable(fields) & ~graded, "is not a number; correct it, or leave the field empty"),
        (graded, "is not a number; write right and wrong as 1 and 0, or as yes and no"),
        (~percent & bool(percent.any()), "has no % sign, though other fields do; write them all one way"),
        (fields.str.contains(_ID_DIGITS), "looks like an id; write a number without leading zeros"),
        (fields.str.contains(_EITHER_MARK), ambiguous),
        (fields.str.contains(","), "has a comma, though other fields have a point; write them all one way"),
    ]
    for found, cause in faults:
        if found.any():
            row = found.arg_true()[0]
            return f'column "{column.name}", data row {row + 1}: "{text[row][:60]}" {cause}'
    return f'column "{column.name}" holds ids or no numbers; name a column of scores'


def _tidied(column: pl.Series) -> pl.Series:
    fields = column.str.strip_chars().str.to_lowercase().str.replace_many(_ASCII)
    return fields.replace(dict.fromkeys(_BLANKS))


def _without_percent(fields: pl.Series) -> pl.Series:
    return fields.str.strip_suffix("%").str.strip_chars_end()


def _readable(fields: pl.Series) -> pl.Series:
    return _without_percent(fields).str.contains(_ANY_NUMBER) | fields.is_in(list(TRUTHS))


def _probe(column: pl.Series) -> pl.Series:
    return (column.drop_nulls() if column.has_nulls() else column).head(_PROBE)


def _is_plain(fields: pl.Series) -> bool:
    """Whether all are numbers as programs write them. A cast tells that far sooner than a pattern does."""
    return not fields.cast(pl.Float64, strict=False).has_nulls()


def _holds_values(column: pl.Series) -> bool:
    fields = _probe(column)
    return _is_plain(fields) or bool(_readable(_tidied(fields)).all())


def _marks_that_fit(fields: pl.Series) -> list[str]:
    return [mark for mark, notation in _NOTATIONS.items() if fields.str.contains(notation).all()]


def _decimal_mark(columns: list[pl.Series], semicolons: bool) -> str | None:
    """The mark that the file's unambiguous columns use, if they agree."""
    probes = [_probe(column) for column in columns]
    if not semicolons and all(map(_is_plain, probes)):
        return "."
    fits = [_marks_that_fit(_without_percent(_tidied(fields))) for fields in probes]
    seen = {marks[0] for marks in fits if len(marks) == 1}
    if not seen:
        return "," if semicolons else "."
    return seen.pop() if len(seen) == 1 else None


def _numbers(column: pl.Series, file_mark: str | None) -> pl.Series:
    if file_mark == "." and (numbers := _cast(column)) is not None:
        return numbers
    fields = _tidied(column)
    if column.count() and not fields.count():  # "none" in every row is a label
        return column
    if fields.count() and fields.is_in(list(TRUTHS)).all():
        return fields.replace(TRUTHS) == "1"
    fields = fields.replace(TRUTHS)
    percent = fields.str.ends_with("%")
    fields = _without_percent(fields)
    mark = _column_mark(fields, file_mark)
    if mark is None or (percent.any() and not percent.all()):
        return column
    fields = fields.str.replace_all(rf"[^{mark}0-9a-z+-]", "").str.replace(",", ".", literal=True)
    if percent.any():
        # Shifting the exponent gives the very float that "0.07" gives; 7 / 100 need not.
        return (fields + "e-2").cast(pl.Float64, strict=False).fill_null(fields.cast(pl.Float64) / 100)
    numbers = _cast(fields)
    return column if numbers is None else numbers


def _column_mark(fields: pl.Series, file_mark: str | None) -> str | None:
    marks = _marks_that_fit(fields)
    if len(marks) < 2:
        return marks[0] if marks else None
    used = [mark for mark in marks if fields.str.contains(mark, literal=True).any()]
    if not used:
        return "."
    return file_mark if used == [file_mark] else None


def _cast(fields: pl.Series) -> pl.Series | None:
    """Numbers as programs write them, or None if any field is something else."""
    if (whole := _plain_integers(fields)) is not None:
        return whole
    floats = fields.cast(pl.Float64, strict=False)
    if floats.null_count() > fields.null_count():
        return None
    if not (floats == floats.floor()).all():
        return floats
    if fields.str.contains(_ID_DIGITS).any():
        return None
    whole = fields.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == fields.null_count() else floats


def _plain_integers(fields: pl.Series) -> pl.Series | None:
    """Whole numbers of up to 18 digits, if writing them out gives the very same text."""
    whole = fields.cast(pl.Int64, strict=False)
    if whole.null_count() > fields.null_count():
        return None
    is_short = all(abs(end) < 10**18 for end in (whole.min(), whole.max()) if isinstance(end, int))
    return whole if is_short and whole.cast(pl.String).equals(fields) else None


def _ids(column: pl.Series, mark: str | None) -> pl.Series:
    if (whole := _plain_integers(column)) is not None:
        return whole
    bare = column.str.strip_chars()
    if not bare.equals(column) and bare.n_unique() < column.n_unique():
        return column  # the spaces tell ids apart, as they do tokens
    # pandas writes 7.0 for 7 once a column has had a gap.
    whole = _plain_integers(bare.str.strip_suffix(".0").str.strip_suffix(",0" if mark == "," else ""))
    return bare if whole is None else whole
