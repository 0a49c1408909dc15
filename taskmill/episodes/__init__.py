"""Playing a task: tools, graders and cheats."""
