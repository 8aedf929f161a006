"""Commands that compare learners."""

from typer import Typer

commands = Typer()
