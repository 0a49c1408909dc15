"""What rollouts say about training: CANOPY's signal for each task, and A3's credit for each turn."""
