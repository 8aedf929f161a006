"""Commands that record a cart and fit a rig to it."""

from typer import Typer

commands = Typer()
