"""Playing a task: the episode loop, and the tools, judges and rubric checks that families use."""
