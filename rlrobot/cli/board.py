"""Commands that bring up a board and its cart."""

from typer import Typer

commands = Typer()
