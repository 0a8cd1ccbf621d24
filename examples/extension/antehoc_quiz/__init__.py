"""A reader, a metric, an executor and a template for antehoc. See docs/extending.md."""

from pathlib import Path

TEMPLATE = Path(__file__).parent / "template"
