"""Other open recognisers, each on one thread and held to digits, for measuring beside ours."""
