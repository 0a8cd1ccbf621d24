r"""A document as a file for a paper's preamble, in which `\antehoc{KEY}` gives a number, table or figure.

There is one macro, and names are its argument. So a name may hold digits and underscores, and none can
collide with a paper's own macros.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files

from antehoc.errors import InputError
from antehoc.report.document import latex
from antehoc.report.document.blocks import (
    Bullets,
    Document,
    Figure,
    Group,
    Line,
    Paragraph,
    Quotable,
    Span,
    Table,
    spans,
    text_of,
    walk,
)
from antehoc.report.document.figures.drawing import Label
from antehoc.report.document.pdf import Sheet, rgb
from antehoc.report.wording import sentence

_UNFIT_FOR_A_KEY = re.compile(r"[^\w .,:;=+*/@()\[\]<>?!'-]")
_UNFIT_FOR_A_PATH = re.compile(r'[%#{}\\"~^\0-\x1f]|  ')
# What every LaTeX sets in its default font: these signs, and an ASCII letter with one of these accents.
_SURE = "ßæÆœŒøØłŁ–—‘’“”…"
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
# LaTeX cannot hyphenate mean(baseline.correct), and would let it run into the margin.
_WITHIN_A_FORMULA = re.compile(r"(?<=\w[.(])(?=[A-Za-z])")
_ANCHORS = {"start": "l", "middle": "c", "end": "r"}


def to_tex(document: Document, name: str, links: Mapping[Figure, str]) -> str:
    """`name` tells this file's keys from another's. `links` are the figures' paths from its folder."""
    lines = [
        f"% {text_of(document.title)}",
        r"% Written by antehoc, for \input in the preamble. To change a number, write the report again.",
        files(__package__).joinpath("markup/macros.tex").read_text(encoding="utf-8").strip(),
        rf"\def\antehoc@file{{{_key(name)}}}",
        r"\expandafter\xdef\csname antehoc@in\antehoc@file\endcsname{%",
        r"  \ifx\CurrentFilePath\@empty\else\CurrentFilePath/\fi}",
        "",
    ]
    if document.quotable is None:
        lines.append(rf"\PackageError{{antehoc}}{{{_ascii(name)} holds no results: the audit failed}}{{}}")
    else:
        logged = (_ascii(text).removesuffix(".") for text in document.quotable.caveats.values())
        lines += [rf"\PackageWarningNoLine{{antehoc}}{{{_ascii(name)}: {text}}}" for text in logged]
        entries = _distinct(_entries(document, document.quotable, _key(name), links))
        lines += [rf"\antehoc@set{{{key}}}{{{source}}}" for key, source in entries]
    return "\n".join([*lines, r"\antehoc@catcode"])


def require_plain_path(path: str) -> None:
    if found := _UNFIT_FOR_A_PATH.search(path):
        raise InputError(f"LaTeX cannot open a path with {found[0]!r} in it; choose another name")


def _entries(
    document: Document, quotable: Quotable, name: str, links: Mapping[Figure, str]
) -> Iterator[tuple[str, str]]:
    notices = [block for block in document.blocks() if isinstance(block, Group) and block.kind == "notice"]
    # A notice with a title is long, and a caveat stands for it.
    brief = [
        *quotable.caveats.values(),
        *(text for each in notices if not each.title for text in _told(each)),
    ]
    note = _escape(" ".join(dict.fromkeys(brief)))
    every = dict.fromkeys([*brief, *(text for each in notices for text in _told(each))])
    yield "title", _escape(document.title)
    yield "warnings", _escape(" ".join(every))
    for block in document.blocks():
        if isinstance(block, Paragraph) and block.role == "quote":
            yield "methods", _WITHIN_A_FORMULA.sub(r"\\allowbreak{}", _line(block.line))
    tags = f" ({', '.join(quotable.caveats)})" if quotable.caveats else ""
    for key, quoted in quotable.quotes:
        if isinstance(quoted, Table):
            yield key, _table(quoted, note)
        elif isinstance(quoted, Span):  # a finding, which is never given without its caveats
            yield key, _escape(quoted.text + tags)
        else:
            yield key, _line(quoted)
    for figure, link in links.items():
        sheet = Sheet.of(figure.drawing, ", ".join(quotable.caveats))
        labels = "".join(f"%\n  {_label(sheet, label)}" for label in sheet.labels)
        size = f"{sheet.width:g},{sheet.height:g}"
        yield f"figure.{figure.name}", rf"\antehoc@figure{{{link}}}{{{size}}}{{{labels}}}{{{name}}}"
        yield f"caption.{figure.name}", f"{_line(figure.caption)} {note}".strip()


def _told(notice: Group) -> Iterator[str]:
    lines: list[Line] = [notice.title]
    for block in walk(notice.blocks):
        match block:
            case Paragraph(line):
                lines.append(line)
            case Bullets(points):
                lines += points
            case Table(headers, rows):
                lines += [
                    f"{header}, {text_of(first)}: {text_of(cell)}"
                    for first, *cells in rows
                    for header, cell in zip(headers[1:], cells, strict=True)
                ]
    return (sentence(text) for line in lines if (text := text_of(line)))


def _distinct(entries: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Entries that would share a key are all numbered, so that the bare key is an error and not a guess.

    >>> [key for key, _ in _distinct([("a.low", ""), ("top 1%", ""), ("a.low", "")])]
    ['a.low (1)', 'top 1-', 'a.low (2)']
    """
    keyed = [(_key(key), source) for key, source in entries]
    counts, seen = Counter(key for key, _ in keyed), Counter[str]()
    for key, source in keyed:
        seen[key] += 1
        yield (key if counts[key] == 1 else f"{key} ({seen[key]})"), source


def _key(text: str) -> str:
    return _UNFIT_FOR_A_KEY.sub("-", " ".join(unicodedata.normalize("NFC", text).split()))


def _table(table: Table, note: str) -> str:
    columns = "".join("r" if at in table.numeric else "l" for at in range(len(table.headers)))
    # Without the braces, the line break before would take a [ or a * for its own.
    head, *rows = ("{}" + " & ".join(map(_cell, row)) + r" \\" for row in (table.headers, *table.rows))
    rows = [row + r"\addlinespace" * (r"\scriptsize" in row) for row in rows[:-1]] + rows[-1:]
    body = "\n  ".join([rf"\begin{{tabular}}{{{columns}}}\toprule", head, r"\midrule", *rows, r"\bottomrule"])
    below = f"%\n  \\antehoc@note{{{note}}}" if note else ""
    return rf"\antehoc@fit{{{body}\end{{tabular}}}}{below}"


def _cell(line: Line) -> str:
    """Asides stand below the rest, in smaller type."""
    asides = [span for span in spans(line) if isinstance(span, Span) and span.style == "aside"]
    top = _line([span for span in spans(line) if span not in asides])
    below = "".join(rf"\\{{\scriptsize {_escape(span.text)}}}" for span in asides if span.text)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{{}}{top}{below}\end{{tabular}}" if below else top


def _label(sheet: Sheet, label: Label) -> str:
    x, y = sheet.place(label.x, label.y)
    text, colour = _line(Span(label.text, "strong") if label.bold else label.text), rgb(label.ink)
    place = f"({x + label.shift:.1f},{y:.1f}){_ANCHORS[label.anchor]}"
    return rf"\antehoc@label{place}{{{','.join(map(str, colour))}}}{{{text}}}"


def _line(line: Line) -> str:
    source = ""
    for span in spans(line):
        text, style = (span, "") if isinstance(span, str) else (span.text, span.style)
        body = rf"\textbf{{{_escape(text)}}}" if style == "strong" else _escape(text)
        source += " " * (text[:1].isspace() or style in ("aside", "found", "break")) + body
        source += " " * text[-1:].isspace()
    return source.strip()


def _escape(text: str) -> str:
    r"""Text that every engine prints, whatever its fonts lack.

    >>> print(_escape("é_1 模 α"))
    é\_1 \antehoc@char{6A21}{模} \ensuremath{\alpha}
    """
    return re.sub(r"[^ -~]", _character, latex.escape(unicodedata.normalize("NFC", text)))


def _character(found: re.Match[str]) -> str:
    character = found[0]
    is_latin = character < "ƀ" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", character))
    if is_latin or character in _SURE:
        return character
    code = f"{ord(character):04X}"
    return rf"\antehoc@char{{{code}}}{{{character}}}" if character.isprintable() else f"[U+{code}]"


def _ascii(text: str) -> str:
    """For LaTeX's log."""
    return re.sub(r"[^\w .,:;()'-]", "?", text.replace("%", " percent").replace('"', "'"), flags=re.ASCII)
