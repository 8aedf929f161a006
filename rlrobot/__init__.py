"""Reinforcement learning for small robots."""
