"""The command line. Commands import what they need when they run, so that each starts quickly."""


def main() -> None:
    """The `taskmill` program."""
    from taskmill.cli.app import run  # every worker process imports this module again, and needs none of it

    raise SystemExit(run())
