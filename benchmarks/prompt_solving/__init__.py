"""The parts of `prompt_solver.py`. They build on EnvLunch's plans, and so know every step that it has."""
