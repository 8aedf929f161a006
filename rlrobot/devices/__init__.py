"""Robots, simulated and real. They know units, time and faults, and nothing of reward."""
