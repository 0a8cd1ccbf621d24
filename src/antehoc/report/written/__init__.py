"""Reports as files: one HTML page that needs no network, or Markdown.

`study`, `comparison` and `gate` each put `sections` together into a `document`, which holds text and
`figures` but no markup. `html` and `markdown` escape and format it, and `saving` writes it.
"""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from antehoc.record.layout import Layout


def write_study_report(layout: "Layout", path: Path | None, format: str | None, figures: Path | None) -> Path:
    """Audit a study and write its report, by default as report.html or report.md in its folder."""
    from antehoc.audit import Anchors
    from antehoc.report.written.study import report_study

    return report_study(layout, path, format, figures, Anchors()).path
