"""SISR tags, read as data: a small subset of the script language is interpreted, and the rest refused."""
