"""Building the dictionary and the letter-to-sound model."""
