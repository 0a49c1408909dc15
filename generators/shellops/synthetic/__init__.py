"""Where workspaces come from: made-up projects of several sorts, and cuts of real repositories."""
