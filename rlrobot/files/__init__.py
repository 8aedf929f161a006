"""The files that users keep: policies and recordings."""
