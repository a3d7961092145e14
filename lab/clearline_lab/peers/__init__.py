"""Other open recognisers, each on one thread and held to a grammar, for measuring beside ours."""
