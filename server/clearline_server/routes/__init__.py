"""One module for each protocol: thin drivers over the core."""
