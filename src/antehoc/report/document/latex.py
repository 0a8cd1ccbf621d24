"""Text and tables for a LaTeX source."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence

_GREEK = {
    letter: name.title() if letter.isupper() else name
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_SIGNS = {"×": "times", "≤": "le", "≥": "ge", "±": "pm", "≈": "approx", "←": "leftarrow", "→": "rightarrow"}
_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "−": r"\ensuremath{-}",
        **{sign: rf"\ensuremath{{\{name}}}" for sign, name in (_GREEK | _SIGNS).items()},
    }
)


def escape(text: str) -> str:
    r"""Text that LaTeX prints and does not run.

    >>> print(escape(r'"95%" of \input{val_loss}'))
    ``95\%'' of \textbackslash{}input\{val\_loss\}
    >>> print(escape("the judge's split == 'test'"))
    the judge's split == `test'
    """
    source = re.sub("-(?=-)", "-{}", " ".join(text.split()).translate(_ESCAPES))
    source = re.sub(r"(?<![\w')\]}])'([^']+)'(?!\w)", r"`\1'", source)
    return re.sub('"([^"]*)"', r"``\1''", source).replace('"', "''")


def wrapped(source: str, indent: str = "") -> str:
    lines = textwrap.wrap(source, 84, break_long_words=False, break_on_hyphens=False)
    return "\n".join(indent + line for line in lines)


def table(
    caption: str, columns: str, headers: Sequence[str], groups: Sequence[Sequence[Sequence[str]]]
) -> str:
    """A booktabs table, with a rule above each group of rows."""
    body = [line for rows in groups if rows for line in (r"\midrule", *map(_row, rows))]
    tabular = [r"\toprule", _row(headers), *body, r"\bottomrule"]
    return "\n".join(
        [
            r"\begin{table}  % needs \usepackage{booktabs}",
            r"  \centering\small",
            wrapped(rf"\caption{{{escape(caption)}}}", indent="  "),
            rf"  \begin{{tabular}}{{{columns}}}",
            *(f"    {line}" for line in tabular),
            r"  \end{tabular}",
            r"\end{table}",
        ]
    )


def _row(cells: Sequence[str]) -> str:
    row = " & ".join(map(escape, cells)) + r" \\"
    return "{}" + row if row.startswith(("[", "*")) else row  # or the line break before would take it
