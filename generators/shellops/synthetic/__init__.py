"""Makes up the built-in projects, which are used when a recipe lists no repository."""
