"""The command line. A command parses its options, calls the library and renders the result.

Commands import the library when they run, so that each waits only for what it needs.
"""

import sys
from typing import Annotated

import typer

from ..errors import Error
from ..version import VERSION
from .benchmark import benchmark
from .check import check
from .evaluate import evaluate
from .extract import extract
from .limits import limits
from .listing import list_groups
from .output import complain
from .predict import predict
from .report import report
from .size import size
from .spark_script import spark_script
from .train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(predict)
app.command()(size)
app.command()(limits)
app.command()(check)
app.command("list")(list_groups)
app.command()(extract)
app.command()(train)
app.command()(evaluate)
app.command()(report)
app.command()(benchmark)
app.command("spark-script")(spark_script)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rtp {VERSION}")
        raise typer.Exit


@app.callback()
def _rtp(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """How long will this job take, and what should I ask for? From the logs you already have."""


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="rtp")
    except Error as error:
        complain("error", str(error))
        sys.exit(2)
