"""VERA: a recorded run becomes a task for each of its stages, graded by a rubric."""
