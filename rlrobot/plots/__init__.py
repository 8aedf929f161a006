"""Figures and animations, drawn from plain data."""
