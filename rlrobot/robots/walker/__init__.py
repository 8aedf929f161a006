"""A two-legged walker in the plane."""
