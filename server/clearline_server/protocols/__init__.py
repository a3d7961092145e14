"""One module for each wire format: thin drivers over `Session` and `admit`."""
