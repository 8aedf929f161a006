"""Commands that plan on a known model."""

from typer import Typer

commands = Typer()
