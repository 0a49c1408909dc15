"""An output folder's versions over time: parents, tags, differences and pruning."""
