"""Sweeps of learners and settings over many seeds."""
