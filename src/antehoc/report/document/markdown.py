"""A document as CommonMark, with GitHub's tables."""

import re
from collections.abc import Iterable, Iterator, Mapping

from antehoc.report.document import blocks as parts
from antehoc.report.document.blocks import Block, Document, Figure, Line, Span, spans, stacked
from antehoc.report.document.html import data_uri

# An underscore inside a word is no emphasis. The last three are the starts of automatic links.
_MARKUP = re.compile(r"[\\`*\[\]|~$#{]|(?<![^\W_])_|_(?![^\W_])|@|:(?=//)|(?<=www)\.", re.IGNORECASE)
_STARTS_A_BLOCK = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+=])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def to_markdown(document: Document, links: Mapping[Figure, str]) -> str:
    """`links` says where the figures' files are, if they were written."""
    chunks = [f"# {_line(document.title)}", f"*{_line(document.kind)}*", *_blocks(document.opening, links)]
    for section in document.sections:
        chunks += [f"## {_line(section.title)}", *_blocks(section.blocks, links)]
    return "\n\n".join(chunks)


def to_fragment(blocks: Iterable[Block]) -> str:
    """Blocks alone, to stand in another document."""
    return "\n\n".join(_blocks(blocks, {}))


def escape(text: str) -> str:
    r"""Text that no Markdown reader takes for markup.

    >>> print(escape("val_loss of *a* | <b>"))
    val_loss of \*a\* \| &lt;b&gt;
    """
    return _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", text)).translate(_ENTITIES)


def _blocks(blocks: Iterable[Block], links: Mapping[Figure, str]) -> Iterator[str]:
    return (chunk for block in blocks for chunk in _block(block, links) if chunk)


def _block(block: Block, links: Mapping[Figure, str]) -> list[str]:
    match block:
        case parts.Paragraph(line, role):
            return [f"> {_line(line)}" if role == "quote" else _line(line)]
        case parts.Heading(line):
            return [f"### {_line(line)}"]
        case parts.Bullets(lines):
            return ["\n".join(f"- {_line(line)}" for line in lines)]
        case parts.Terms(pairs):
            return ["\n".join(f"- {_line(term)}: {_line(value)}" for term, value in pairs)]
        case parts.Table():
            return [_table(block)]
        case parts.Listing(text, language):
            return [_fenced(text, language)]
        case parts.Figure(name, _, caption) if block in links:
            return [f"![{escape(name)}]({links[block]})", _line(caption)]
        case parts.Figure(sketch=sketch, caption=caption):
            return [sketch and _fenced(sketch), _line(caption)]
        case parts.Picture(caption):
            return [f"![{escape(caption)}]({data_uri(block)})", _line(caption)]
        case parts.Group(kind, blocks, title):
            heading = _line(Span(title, "strong") if isinstance(title, str) else title)
            text = "\n\n".join(filter(None, [heading, *_blocks(blocks, links)]))
            return [re.sub(r"(?m)^", "> ", text) if kind == "notice" else text]


def _table(table: parts.Table) -> str:
    rule = ["--:" if column in table.numeric else "---" for column in range(len(table.headers))]
    details = table.details or [()] * len(table.rows)
    body = [
        [stacked([first, *lines]), *rest] for (first, *rest), lines in zip(table.rows, details, strict=True)
    ]
    rows = [list(map(_line, table.headers)), rule, *(list(map(_line, row)) for row in body)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _line(line: Line) -> str:
    text = "".join(escape(span) if isinstance(span, str) else _span(span) for span in spans(line))
    return _STARTS_A_BLOCK.sub(r"\1\\\2", text.strip().removeprefix("<br>"))


def _span(span: Span) -> str:
    text = escape(span.text)
    match span.style:
        case "break":
            return "<br>"
        case _ if not text.strip():
            return ""
        case "aside":
            return f"<br>{text}"
        case "code":  # readers differ on what a bar or a backtick does to a code span in a table
            return text if re.search("[`|]", span.text) else f"`{span.text}`"
        case "found":
            return f" ({text})"
        case "quiet":
            return text
    return f"**{text.strip()}**"
