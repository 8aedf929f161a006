"""Finite models, and dynamic programming on them."""
