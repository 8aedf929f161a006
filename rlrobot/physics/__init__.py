"""Equations of motion, as pure functions."""
