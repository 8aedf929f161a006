"""Finite MDPs, their planners and drawings, and Gymnasium's environments as tasks."""
