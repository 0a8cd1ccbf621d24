"""What lets a result show itself in a notebook."""


class Shown:
    """Jupyter, Colab, VS Code and marimo show this result as a table with its picture."""

    def _repr_html_(self) -> str:
        # The one import that runs upwards: results know nothing else of how they are shown.
        from antehoc.report.notebook import cell

        return cell(self)
