"""The `antehoc` command."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from importlib import import_module
from keyword import iskeyword

import typer

from antehoc.cli.output import print_json, remark
from antehoc.errors import AntehocError

# Command → its module in this package. Modules import the heavy parts only once their command runs.
COMMANDS = {
    "compare": "compare",
    "rank": "rank",
    "draw": "draw",
    "gate": "gate",
    "calibrate": "gate",
    "init": "planning",
    "check": "planning",
    "try": "trying",
    "power": "power",
    "schema": "planning",
    "seal": "freezing",
    "approve": "freezing",
    "freeze": "freezing",
    "amend": "freezing",
    "run": "running",
    "status": "running",
    "audit": "running",
    "report": "report",
    "pack": "packing",
    "unloop": "unloop",
}


def _overview() -> None:
    """Decide before you look: freeze an experiment's plan, run it, and let anyone recompute the verdict.

    Exit codes: 0 done, whatever the verdict; 1 the answer is no; 2 bad usage or input.
    """


def command_for(name: str) -> Callable[..., None]:
    return getattr(import_module(f"antehoc.cli.{COMMANDS[name]}"), f"{name}_" if iskeyword(name) else name)


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Searching the imported libraries for cycles, as they load and at exit, is a quarter of a short command.
    # They make fewer objects than this, so only a command that makes many more is ever searched.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the drawings need more than ASCII
    app = typer.Typer(
        callback=_overview,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in [word for word in arguments[:1] if word in COMMANDS] or COMMANDS:
        command = command_for(name)
        # A command that was not typed can only be listed, and building its options is most of `--help`.
        app.command(name, help=command.__doc__)(command if name in arguments else lambda: None)
    try:
        app(arguments, prog_name="antehoc")
    except AntehocError as error:
        _fail(str(error), error.exit_code, arguments)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2, arguments)


def _fail(message: str, code: int, arguments: list[str]) -> None:
    remark(f"error: {message}")
    if "--json" in arguments:
        print_json({"error": message})
    sys.exit(code)
