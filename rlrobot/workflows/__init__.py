"""One function for each command: it does the work and returns a typed result."""
