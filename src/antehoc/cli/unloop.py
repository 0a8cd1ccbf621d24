"""`antehoc unloop`."""

from typing import Annotated

import typer

from antehoc.cli.output import JsonFlag


def unloop(
    model: Annotated[str, typer.Argument(help="A Hub name or a checkpoint folder.")], json: JsonFlag = False
) -> None:
    """Edit a language model's weights so that it stops looping, and test the result."""
    from antehoc.errors import InputError

    raise InputError("unloop is not available yet")
