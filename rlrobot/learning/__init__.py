"""Learners and their parts. They see cells, actions and rewards, and never a robot."""
