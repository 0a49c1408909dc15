"""The jobs that VERA records for itself, when a recipe has no trajectories."""
