"""`python -m bot` is the `benchbot` command."""

from bot.cli import main

main(prog_name="benchbot")
