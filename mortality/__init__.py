"""WHO's rules for mortality coding, on codes alone."""
