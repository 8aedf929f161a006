"""The command line. A command parses, calls one workflow and prints.

A workflow is imported when its command runs, so that `--help` is quick.
"""

import signal
import sys

import typer

from rlrobot.cli import board, comparing, identifying, running, solving, training, viewing
from rlrobot.errors import RlrobotError

app = typer.Typer(
    help="Reinforcement learning for small robots. Start with `rlrobot demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (running, training, viewing, board, identifying, solving, comparing):
    app.add_typer(group.commands)


def main() -> None:
    # Being terminated takes the same way out as Ctrl-C: the motor stops and files are closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="rlrobot")
    except RlrobotError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
