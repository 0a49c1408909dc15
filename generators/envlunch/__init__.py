"""EnvLunch: chain random valid steps, hide the chain, show only its result."""
