"""Takes a corpus to a trainer (exports, the episode server), and analyses a model's rollouts on it."""
