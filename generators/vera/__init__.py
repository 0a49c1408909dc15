"""VERA: recorded runs become restartable sandboxes, one for each stage, graded by rubrics."""

from taskmill.generators.vera.generator import VERA

__all__ = ["VERA"]
