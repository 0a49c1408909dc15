"""Samplers: each draws the next steps of a walk, or raises NoValidStep. `outlines` puts them in order."""
