"""Runs the command line as `python -m hived`."""

from hived.cli import main

main(prog_name="hived")
