"""What the server says about itself: its health, its metrics and its page."""
