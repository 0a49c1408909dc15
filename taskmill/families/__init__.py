"""The built-in families. Each module has a family's plugin record, tools, grader and cheats."""
