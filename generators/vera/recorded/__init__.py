"""Makes a job from a recorded run: replays it, finds its requirements, and tries them. Start at study.py."""
