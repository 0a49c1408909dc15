"""An example of a task family in a package of its own."""
