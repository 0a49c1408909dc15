"""Reads the secrets that a recipe names but does not hold."""

import os
from pathlib import Path

VARIABLES_FILE = ".env"


def variable(name: str, base: Path) -> str | None:
    """A variable of the environment, or else of the `.env` file beside the recipe. None if empty."""
    from dotenv import dotenv_values  # only a build has it

    return os.environ.get(name) or dotenv_values(base / VARIABLES_FILE, interpolate=False).get(name) or None
