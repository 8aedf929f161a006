"""The cart around the emulated chip, and the person at it."""
