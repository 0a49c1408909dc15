"""VERA: recorded runs become restartable sandboxes, one for each stage, graded by rubrics."""
