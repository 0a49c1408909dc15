"""Where agents' programs run: no network, no host files or variables, and limits on what they can use."""
