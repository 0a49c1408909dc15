"""Makes tasks: the build machinery, the readers of sources, and a folder for each family."""
