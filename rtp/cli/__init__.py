"""The command line. A command parses its options, calls the library and renders the result.

Imports come as late as they can, so that each command waits only for what it needs.
"""

import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from ..errors import Error
from ..version import VERSION
from .output import complain

COMMANDS = {
    "predict": "predict:predict",
    "size": "size:size",
    "limits": "limits:limits",
    "check": "check:check",
    "list": "listing:list_groups",
    "extract": "extract:extract",
    "train": "train:train",
    "evaluate": "evaluate:evaluate",
    "report": "report:report",
    "benchmark": "benchmark:benchmark",
    "spark-script": "spark_script:spark_script",
}


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Work is shared among processes, so numpy's own threads would only cost time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        build_app(COMMANDS.keys() & arguments[:1] or COMMANDS)(arguments, prog_name="rtp")
    except Error as error:
        complain("error", str(error))
        sys.exit(2)


def build_app(commands: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_rtp,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in commands:
        module, function = COMMANDS[name].split(":")
        app.command(name)(getattr(import_module(f".{module}", __name__), function))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rtp {VERSION}")
        raise typer.Exit


def _rtp(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """How long will this job take, and what should I ask for? From the logs you already have."""
