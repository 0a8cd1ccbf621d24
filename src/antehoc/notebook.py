"""What lets a result show itself: in a notebook, as text, or as a report."""

from os import PathLike
from pathlib import Path


class Shown:
    """Jupyter, Colab, VS Code and marimo show this result as a table with its picture."""

    def _repr_html_(self) -> str:
        # The one import that runs upwards: results know nothing else of how they are shown.
        from antehoc.report.notebook import cell

        return cell(self)


class Printed(Shown):
    """`print` gives what the command would."""

    def __str__(self) -> str:
        from antehoc.report.notebook import printed

        return printed(self)


class Reported(Printed):
    def report(self, path: str | PathLike[str]) -> Path:
        """Write what `--report` would, to a .html, .md or .tex file."""
        from antehoc.report.notebook import write

        return write(self, Path(path))
