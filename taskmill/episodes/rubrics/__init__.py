"""Checks an attempt against a rubric. The rubric's writer and its gates use the same checks as the grader."""
