"""The `hived` program, also run as `python -m hived`."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # A coding agent waits for its hook at every prompt, so a hook loads neither click nor gRPC.
    if arguments[:1] == ["hook"] and not {"-h", "--help"}.intersection(arguments):
        from hived.hooks.process import run_hook

        run_hook(" ".join(arguments[1:]))

    from hived.cli import main as command_line

    command_line(prog_name="hived")


if __name__ == "__main__":
    main()
