"""One parser for each way of writing a grammar."""
